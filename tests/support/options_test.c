/* What options mean: defaults, collectors, and the rules between options. */
#include "tests/support/fixtures.h"

#include <signal.h>

START_TEST(defaults)
{
    options got = parse(NULL);
    ck_assert_uint_eq(got.max_heap_bytes, 4 * GIB);
    ck_assert_uint_eq(got.initial_heap_bytes, 256 * MIB);
    ck_assert_uint_eq(got.region_bytes, 256 * KIB);
    ck_assert_uint_eq(got.max_permanent_bytes, 4 * GIB);
    ck_assert_uint_eq(got.max_direct_bytes, 4 * GIB);
    ck_assert(got.transparent_huge_pages && !got.crash_on_out_of_memory && got.periodic_interval_millis == 0);
    ck_assert_uint_eq(got.stack_bytes, MIB);
    ck_assert_uint_eq(got.new_ratio, 2);
    ck_assert_uint_eq(got.survivor_ratio, 8);
    ck_assert_uint_eq(got.target_survivor_percent, 50);
    ck_assert_uint_eq(got.initiating_heap_percent, 45);
    ck_assert_uint_eq(got.cms_initiating_percent, 92);
    ck_assert_uint_eq(got.stop_signal, SIGRTMIN + 6);
    ck_assert(got.handle_promotion_failure && got.cms_compact_at_full);
    ck_assert(!got.young_bytes && !got.pretenure_bytes && !got.use_numa && !got.stress && !got.log.count);
    ck_assert(!got.new_ratio_given && !got.max_tenuring_threshold_given && !got.initiating_heap_percent_given);
    ck_assert_uint_eq(count_warnings(), 0);
}

static const struct {
    const char *text;
    collector_kind collector;
    bool parnew, parallel_old, adaptive, overhead_limit;
    unsigned pause, workers, markers, time_ratio, tenuring;
} collectors[] = {
    {"", COLLECTOR_G1, 0, 0, 0, 0, 10, 4, 1, 12, 15},
    {"-XX:+UseG1GC -XX:-UseParNewGC", COLLECTOR_G1, 0, 0, 0, 0, 10, 4, 1, 12, 15},
    {"-XX:+UseConcMarkSweepGC", COLLECTOR_CMS, 1, 0, 0, 1, 10, 4, 1, 99, 6},
    {"-XX:+UseParNewGC -XX:+UseConcMarkSweepGC", COLLECTOR_CMS, 1, 0, 0, 1, 10, 4, 1, 99, 6},
    {"-XX:+UseConcMarkSweepGC -XX:-UseParNewGC", COLLECTOR_CMS, 0, 0, 0, 1, 10, 4, 1, 99, 6},
    {"-XX:+UseParallelGC", COLLECTOR_PARALLEL, 0, 1, 1, 1, 0, 4, 0, 99, 15},
    {"-XX:+UseParallelOldGC", COLLECTOR_PARALLEL, 0, 1, 1, 1, 0, 4, 0, 99, 15},
    {"-XX:+UseParallelGC -XX:+UseParallelOldGC", COLLECTOR_PARALLEL, 0, 1, 1, 1, 0, 4, 0, 99, 15},
    {"-XX:+UseParallelGC -XX:-UseParallelOldGC", COLLECTOR_PARALLEL, 0, 0, 1, 1, 0, 4, 0, 99, 15},
    {"-XX:+UseParNewGC", COLLECTOR_PARNEW, 1, 0, 0, 0, 0, 4, 0, 99, 15},
    {"-XX:+UseSerialGC", COLLECTOR_SERIAL, 0, 0, 0, 0, 0, 1, 0, 99, 15},
    {"-XX:+UseG1GC -XX:+UseSerialGC -XX:-UseG1GC", COLLECTOR_SERIAL, 0, 0, 0, 0, 0, 1, 0, 99, 15},
};

START_TEST(each_collector_has_its_defaults)
{
    options got = parse(collectors[_i].text);
    ck_assert_int_eq(got.collector, collectors[_i].collector);
    ck_assert_int_eq(got.use_parnew, collectors[_i].parnew);
    ck_assert_int_eq(got.use_parallel_old, collectors[_i].parallel_old);
    ck_assert_int_eq(got.adaptive_size_policy, collectors[_i].adaptive);
    ck_assert_int_eq(got.overhead_limit, collectors[_i].overhead_limit);
    ck_assert_double_eq(got.max_pause_millis, collectors[_i].pause);
    ck_assert_uint_eq(got.parallel_threads, collectors[_i].workers);
    ck_assert_uint_eq(got.concurrent_threads, collectors[_i].markers);
    ck_assert_uint_eq(got.gc_time_ratio, collectors[_i].time_ratio);
    ck_assert_uint_eq(got.max_tenuring_threshold, collectors[_i].tenuring);
    ck_assert_uint_eq(count_warnings(), 0);
}

START_TEST(defaults_follow_the_machine)
{
    options got = parse_on((machine_facts){200 * MIB, 1, .nodes = 1}, NULL, NULL);
    ck_assert_uint_eq(got.max_heap_bytes, 100 * MIB);
    ck_assert(got.parallel_threads == 1 && got.concurrent_threads == 1);
    ck_assert_uint_eq(parse_on((machine_facts){400 * MIB, 1, .nodes = 1}, NULL, NULL).max_heap_bytes, 126 * MIB);

    got = parse_on((machine_facts){8192 * GIB, 32, .nodes = 2}, NULL, NULL);
    ck_assert(got.max_heap_bytes == 1024 * GIB && got.region_bytes == 16 * MIB && got.use_numa);
    ck_assert(got.parallel_threads == 23 && got.concurrent_threads == 6);
    got = parse_on((machine_facts){GIB, 1024, .nodes = 2}, "-XX:-UseNUMA", NULL);
    ck_assert(got.parallel_threads == 256 && !got.use_numa);
    ck_assert_uint_eq(parse("-XX:+UseConcMarkSweepGC -XX:ParallelGCThreads=5").concurrent_threads, 2);
}

static const struct {
    const char *program, *environment;
    uint64_t limit, initial, young, region;
    size_t warnings;
} heaps[] = {
    {"-Xmx2m", NULL, 2 * MIB, 2 * MIB, 0, 256 * KIB, 0},
    {"-Xmx16g -Xms0", NULL, 16 * GIB, 256 * MIB, 0, 256 * KIB, 0},
    {"-Xmx16385m", NULL, 16385 * MIB, 256 * MIB, 0, 512 * KIB, 0},
    {"-Xmx65m -Xms3m -Xmn5m -XX:G1HeapRegionSize=4m", NULL, 68 * MIB, 4 * MIB, 8 * MIB, 4 * MIB, 0},
    {"-XX:MaxHeapSize=1g -XX:InitialHeapSize=8m -XX:NewSize=4m -XX:MaxNewSize=4m", NULL, GIB, 8 * MIB, 4 * MIB,
     256 * KIB, 0},
    {"-XX:MaxHeapSize=1g -Xmx64m -Xmn1m -XX:MaxNewSize=2m", NULL, 64 * MIB, 64 * MIB, 0, 256 * KIB, 0},
    {"-Xms8g", NULL, 8 * GIB, 8 * GIB, 0, 256 * KIB, 0},
    {"-Xmn1g", NULL, 4 * GIB, GIB + 256 * KIB, GIB, 256 * KIB, 0},
    {"-Xmx8m -Xmn1g", NULL, 8 * MIB, 8 * MIB, 8 * MIB - 256 * KIB, 256 * KIB, 1},
    {"-XX:MaxRAMPercentage=12.5", NULL, 2 * GIB, 256 * MIB, 0, 256 * KIB, 0},
    {"-XX:MaxRAMPercentage=0", NULL, 2 * MIB, 2 * MIB, 0, 256 * KIB, 0},
    {"-Xmx1g -XX:MaxRAMPercentage=50", NULL, GIB, 256 * MIB, 0, 256 * KIB, 1},
    {"-Xmx1g -Xms1g", "-Xmx64m", 64 * MIB, 64 * MIB, 0, 256 * KIB, 0},
    {"-Xmx64m", "-Xms1g", GIB, GIB, 0, 256 * KIB, 0},
    {"-Xmx8g -Xms8g", "-XX:MaxRAMPercentage=12.5", 2 * GIB, 2 * GIB, 0, 256 * KIB, 0},
    {"-Xmx1g -XX:G1HeapRegionSize=32m", "-Xmx64m", 64 * MIB, 64 * MIB, 0, 256 * KIB, 0},
    {"-Xmx64m -Xmn8m", "-XX:NewRatio=3", 64 * MIB, 64 * MIB, 0, 256 * KIB, 0},
    {"-Xmx64m -Xmn8m -XX:NewRatio=3", NULL, 64 * MIB, 64 * MIB, 8 * MIB, 256 * KIB, 1},
};

START_TEST(heap_sizes)
{
    options got = parse_on(usual_machine, heaps[_i].program, heaps[_i].environment);
    ck_assert_uint_eq(got.max_heap_bytes, heaps[_i].limit);
    ck_assert_uint_eq(got.initial_heap_bytes, heaps[_i].initial);
    ck_assert_uint_eq(got.young_bytes, heaps[_i].young);
    ck_assert_uint_eq(got.region_bytes, heaps[_i].region);
    ck_assert_uint_eq(count_warnings(), heaps[_i].warnings);
}

START_TEST(values_reach_their_fields)
{
    options got = parse("-Xss2m -XX:MaxPermSize=3m -XX:PretenureSizeThreshold=4k -XX:NewRatio=5 -XX:SurvivorRatio=6 "
                        "-XX:TargetSurvivorRatio=7 -XX:MaxTenuringThreshold=0 -XX:ParallelGCThreads=9 "
                        "-XX:ConcGCThreads=10 -XX:GCTimeRatio=11 -XX:InitiatingHeapOccupancyPercent=12 "
                        "-XX:MaxGCPauseMillis=0.5 -XX:GCPauseIntervalMillis=13");
    ck_assert(got.stack_bytes == 2 * MIB && got.max_permanent_bytes == 3 * MIB && got.pretenure_bytes == 4 * KIB);
    ck_assert(got.new_ratio == 5 && got.survivor_ratio == 6 && got.target_survivor_percent == 7);
    ck_assert(got.max_tenuring_threshold == 0 && got.parallel_threads == 9 && got.concurrent_threads == 10);
    ck_assert(got.gc_time_ratio == 11 && got.initiating_heap_percent == 12);
    ck_assert(got.max_pause_millis == 0.5 && got.pause_interval_millis == 13);
    ck_assert(got.new_ratio_given && got.max_tenuring_threshold_given && got.initiating_heap_percent_given);
    got = parse("-XX:+UseConcMarkSweepGC -XX:CMSInitiatingOccupancyFraction=70 -XX:CMSFullGCsBeforeCompaction=3");
    ck_assert(got.cms_initiating_percent == 70 && got.cms_full_pauses_before_compaction == 3);
    got = parse("-XX:+UseSerialGC -Xmx8m -XX:MaxDirectMemorySize=1g -XX:G1PeriodicGCInterval=90s");
    ck_assert(got.max_direct_bytes == GIB && got.periodic_interval_millis == 90000);
    ck_assert_uint_eq(parse("-Xmx8m -XX:MaxDirectMemorySize=0").max_direct_bytes, 8 * MIB);
    ck_assert_uint_eq(count_warnings(), 0);
}

#define SWITCH(text, field, value)            \
    {                                         \
        text, offsetof(options, field), value \
    }
static const struct {
    const char *text;
    size_t offset;
    bool value;
} switches[] = {
    SWITCH("-XX:+AlwaysPreTouch", always_pretouch, true),
    SWITCH("-XX:+UseNUMA", use_numa, true),
    SWITCH("-XX:+ExitOnOutOfMemoryError", exit_on_out_of_memory, true),
    SWITCH("-XX:+CrashOnOutOfMemoryError", crash_on_out_of_memory, true),
    SWITCH("-XX:-UseTransparentHugePages", transparent_huge_pages, false),
    SWITCH("-XX:+DisableExplicitGC", disable_explicit_gc, true),
    SWITCH("-XX:+ExplicitGCInvokesConcurrent", explicit_gc_concurrent, true),
    SWITCH("-XX:+VerifyBeforeGC", verify_before, true),
    SWITCH("-XX:+VerifyDuringGC -XX:+UseSerialGC", verify_during, true),
    SWITCH("-XX:+VerifyAfterGC", verify_after, true),
    SWITCH("-XX:+StressGC", stress, true),
    SWITCH("-XX:+StressGC -XX:-StressGC", stress, false),
    SWITCH("-XX:+UseSerialGC -XX:-HandlePromotionFailure", handle_promotion_failure, false),
    SWITCH("-XX:+UseParallelGC -XX:-UseAdaptiveSizePolicy", adaptive_size_policy, false),
    SWITCH("-XX:+UseParallelGC -XX:-UseGCOverheadLimit", overhead_limit, false),
    SWITCH("-XX:+UseConcMarkSweepGC -XX:+UseCMSInitiatingOccupancyOnly", cms_occupancy_only, true),
    SWITCH("-XX:+UseConcMarkSweepGC -XX:-UseCMSCompactAtFullCollection", cms_compact_at_full, false),
};

START_TEST(switches_reach_their_fields)
{
    options got = parse(switches[_i].text);
    ck_assert_int_eq(*(bool *)((char *)&got + switches[_i].offset), switches[_i].value);
    ck_assert_uint_eq(count_warnings(), 0);
}

static const struct {
    const char *program, *environment, *pattern;
} conflicts[] = {
    {"-XX:+UseG1GC -XX:+UseSerialGC", NULL, "Multiple garbage collectors.*UseG1GC.*UseSerialGC"},
    {"-XX:+UseParNewGC -XX:+UseParallelOldGC", NULL, "UseParallelOldGC.*UseParNewGC"},
    {"", "-XX:+UseConcMarkSweepGC -XX:+UseParallelGC", "UseConcMarkSweepGC.*UseParallelGC"},
    {"-XX:+UseParallelOldGC -XX:-UseParallelGC", NULL, "UseParallelOldGC.*UseParallelGC"},
    {"-XX:-UseG1GC", NULL, "not selected"},
    {"-Xms1g -Xmx64m", NULL, "-Xms1g.*-Xmx64m"},
    {"-Xmx4g", "-Xms1g -Xmx64m", "-Xms1g.*-Xmx64m"},
    {"-XX:G1HeapRegionSize=3m", NULL, "G1HeapRegionSize=3m is not a power of two"},
    {"-Xmx28m -XX:G1HeapRegionSize=4m", NULL, "-Xmx28m.*8 regions.*G1HeapRegionSize=4m"},
    {"-XX:GCPauseIntervalMillis=50", NULL, "GCPauseIntervalMillis.*MaxGCPauseMillis"},
    {"-XX:MaxGCPauseMillis=2.5 -XX:GCPauseIntervalMillis=2.5", NULL, "=2.5 must be greater than MaxGCPauseMillis=2.5"},
    {"-Xmx64m", "-Xmx", "^In LULL_OPTIONS: .*-Xmx"},
    {"-XX:+UseAdaptiveSizePolicy -Xmn8g -Xlog:heap -XX:GCPauseIntervalMillis=5", NULL, "GCPauseIntervalMillis"},
};

START_TEST(conflicts_name_both_options)
{
    expect_refusal(conflicts[_i].program, conflicts[_i].environment, conflicts[_i].pattern);
    ck_assert_uint_eq(count_warnings(), 0);
}

START_TEST(the_operator_wins)
{
    ck_assert_int_eq(parse_on(usual_machine, "-XX:+UseG1GC", "-XX:+UseSerialGC").collector, COLLECTOR_SERIAL);
    ck_assert_int_eq(parse_on(usual_machine, "-XX:+UseSerialGC", "-XX:-UseSerialGC").collector, COLLECTOR_G1);
    ck_assert(
        parse_on(usual_machine, "-XX:+UseParallelGC -XX:-UseParallelOldGC", "-XX:+UseParallelGC").use_parallel_old);
    options got = parse_on(usual_machine, "-XX:+UseConcMarkSweepGC", "-XX:-UseParNewGC");
    ck_assert(got.collector == COLLECTOR_CMS && !got.use_parnew);
    got = parse_on(usual_machine, "-XX:MaxGCPauseMillis=1 -XX:GCPauseIntervalMillis=5", "-XX:MaxGCPauseMillis=20");
    ck_assert(got.max_pause_millis == 20 && got.pause_interval_millis == 0);
}

START_TEST(an_unused_option_warns_once_and_has_no_effect)
{
    options got = parse_on(usual_machine, "-XX:+UseSerialGC -XX:MaxGCPauseMillis=1 -XX:MaxGCPauseMillis=2",
                           "-XX:MaxGCPauseMillis=3 -XX:ParallelGCThreads=8 -XX:+ExplicitGCInvokesConcurrent");
    ck_assert(got.max_pause_millis == 0 && got.parallel_threads == 1 && !got.explicit_gc_concurrent);
    ck_assert_uint_eq(count_warnings(), 3);
    expect_text(captured(STDERR_FILENO), "MaxGCPauseMillis.*Serial collector does not use it",
                "ExplicitGCInvokesConcurrent", "ParallelGCThreads");
    parse("-XX:G1ReservePercent=15");
    expect_text(captured(STDERR_FILENO), "G1ReservePercent is ignored: lull sizes its own reserves");
}

START_TEST(a_later_init_warns_only_of_differences)
{
    const char *first = "-XX:+UseConcMarkSweepGC -Xmx65m -XX:MaxGCPauseMillis=0.3 -Xlog:gc";
    options current = parse(first);
    ck_assert(options_compare(&current, first, NULL, &usual_machine));
    ck_assert(options_compare(&current, NULL, NULL, &usual_machine));
    ck_assert(options_compare(&current, "-Xmx1g -XX:SurvivorRatio=8", "-Xmx65m", &usual_machine));
    ck_assert(!options_compare(&current, "-Xmx", NULL, &usual_machine));
    ck_assert_uint_eq(count_warnings(), 0);

    ck_assert(options_compare(&current, "-Xmx1g -XX:+UseCMSInitiatingOccupancyOnly -Xlog:gc*", NULL, &usual_machine));
    ck_assert(options_compare(&current, "-XX:+UseParallelOldGC", NULL, &usual_machine));
    ck_assert_uint_eq(count_warnings(), 4);
    expect_text(captured(STDERR_FILENO), "-Xmx.*65m.*1g", "UseCMSInitiatingOccupancyOnly", "-Xlog", "CMS.*Parallel");
}

START_TEST(a_change_keeps_the_collector_and_refuses_unknown_options)
{
    static const char *const choices[] = {"-XX:+UseG1GC", "-XX:+UseConcMarkSweepGC", "-XX:+UseParallelGC",
                                          "-XX:+UseParNewGC", "-XX:+UseSerialGC"};
    options current = parse_on(usual_machine, choices[_i], NULL);
    ck_assert(!options_change(&current, "-XX:MaxGCPauseMilis=5"));
    expect_text(error_last(), "MaxGCPauseMillis");
    ck_assert(options_change(&current, "-XX:MaxGCPauseMilis=5 -XX:+IgnoreUnrecognizedVMOptions"));
    ck_assert_int_eq(current.collector, _i);
}

START_TEST(changes_while_running)
{
    options current = parse("-Xmx64m -Xlog:gc");
    ck_assert(options_change(&current, "-XX:MaxGCPauseMillis=0.25 -Xlog:safepoint"));
    ck_assert(options_change(&current, "-XX:GCPauseIntervalMillis=4"));
    ck_assert(current.max_pause_millis == 0.25 && current.pause_interval_millis == 4);
    ck_assert(current.log.outputs[0].levels[LOG_GC] && current.log.outputs[0].levels[LOG_SAFEPOINT]);

    ck_assert(!options_change(&current, "-Xlog:disable -XX:MaxGCPauseMillis=1 -Xmx1g"));
    expect_text(error_last(), "-Xmx1g.*cannot change while running");
    ck_assert(!options_change(&current, "-XX:MaxGCPauseMillis=4"));
    ck_assert(!options_change(&current, "-XX:+UseSerialGC"));
    ck_assert(!options_change(&current, NULL));
    ck_assert(current.max_pause_millis == 0.25 && current.max_heap_bytes == 64 * MIB && current.log.count == 1);

    ck_assert(options_change(&current, "-XX:GCPauseIntervalMillis=0 -XX:MaxGCPauseMillis=4 -Xlog:disable"));
    ck_assert(current.max_pause_millis == 4 && current.pause_interval_millis == 0 && current.log.count == 0);
    ck_assert_uint_eq(count_warnings(), 0);

    current = parse("-XX:+UseSerialGC");
    ck_assert(options_change(&current, "-XX:MaxGCPauseMillis=1"));
    ck_assert(current.max_pause_millis == 0 && count_warnings() == 1);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("options");
    TCase *tests = scratch_case(suite, "meaning");
    tcase_add_test(tests, defaults);
    tcase_add_loop_test(tests, each_collector_has_its_defaults, 0, ROWS(collectors));
    tcase_add_test(tests, defaults_follow_the_machine);
    tcase_add_loop_test(tests, heap_sizes, 0, ROWS(heaps));
    tcase_add_test(tests, values_reach_their_fields);
    tcase_add_loop_test(tests, switches_reach_their_fields, 0, ROWS(switches));
    tcase_add_loop_test(tests, conflicts_name_both_options, 0, ROWS(conflicts));
    tcase_add_test(tests, the_operator_wins);
    tcase_add_test(tests, an_unused_option_warns_once_and_has_no_effect);
    tcase_add_test(tests, a_later_init_warns_only_of_differences);
    tcase_add_test(tests, changes_while_running);
    tcase_add_loop_test(tests, a_change_keeps_the_collector_and_refuses_unknown_options, 0, COLLECTOR_SERIAL + 1);
    return suite;
}
