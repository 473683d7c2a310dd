/* A JVM's options, pasted as they are. */
#include "tests/support/fixtures.h"

static const struct {
    const char *text, *ignored;
    collector_kind collector;
    unsigned pause;
} stock[] = {
    /* Kafka */
    {"-Xmx1G -Xms1G -server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 "
     "-XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 -Djava.awt.headless=true "
     "-Xlog:gc*:file=gc.log:time,tags:filecount=10,filesize=100M",
     "-server, -XX:MaxInlineLevel, -Djava.awt.headless", COLLECTOR_G1, 20},
    /* Elasticsearch */
    {"-Xmx1g\n8-13:-XX:+UseConcMarkSweepGC\n8-13:-XX:CMSInitiatingOccupancyFraction=75\n14-:-XX:+UseG1GC\n"
     "-Djava.io.tmpdir=${ES_TMPDIR}\n-XX:ErrorFile=logs/hs_err_pid%p.log\n8:-XX:+PrintGCDetails\n"
     "20-:--add-modules=jdk.incubator.vector\n17:-XX:MaxGCPauseMillis=7\n"
     "9-:-Xlog:gc*,gc+age=trace,safepoint:file=gc.log:utctime,pid,tags:filecount=32,filesize=64m",
     "8-13:-XX:.UseConcMarkSweepGC, 8-13:-XX:CMSInitiatingOccupancyFraction, -Djava.io.tmpdir, -XX:ErrorFile, "
     "8:-XX:.PrintGCDetails, 20-:--add-modules",
     COLLECTOR_G1, 7},
    /* Cassandra */
    {"-ea -da:net.openhft... -XX:+UseThreadPriorities -Xss256k -XX:+AlwaysPreTouch -XX:-UseBiasedLocking -XX:+UseTLAB "
     "-XX:+ResizeTLAB -XX:+UseNUMA -XX:+PerfDisableSharedMem -XX:+UseG1GC -XX:+ParallelRefProcEnabled "
     "-XX:MaxTenuringThreshold=1 -XX:G1HeapRegionSize=16m -XX:+UnlockExperimentalVMOptions -XX:G1NewSizePercent=50 "
     "-XX:G1RSetUpdatingPauseTimePercent=5 -XX:MaxGCPauseMillis=300 --add-exports java.sql/java.sql=ALL-UNNAMED "
     "--add-exports java.base/sun.nio.ch=ALL-UNNAMED --add-opens -Xmx1g",
     "-ea, -da:net.*, -XX:G1RSetUpdatingPauseTimePercent, --add-exports, --add-opens", COLLECTOR_G1, 300},
    {"-Xmx1g -XX:+UseConcMarkSweepGC -XX:+CMSParallelRemarkEnabled -XX:SurvivorRatio=8 -XX:MaxTenuringThreshold=1 "
     "-XX:CMSInitiatingOccupancyFraction=75 -XX:+UseCMSInitiatingOccupancyOnly -XX:CMSWaitDuration=10000 "
     "-XX:+CMSParallelInitialMarkEnabled -XX:+CMSEdenChunksRecordAlways -XX:+CMSClassUnloadingEnabled "
     "-Xlog:gc=info,heap*=trace,age*=debug,safepoint=info,promotion*=trace:file=gc.log:time,uptime,pid,tid,level",
     "-XX:.CMSParallelRemarkEnabled, .*, -XX:.CMSClassUnloadingEnabled", COLLECTOR_CMS, 10},
};

START_TEST(stock_options_apply_with_one_warning)
{
    options got = parse(stock[_i].text);
    ck_assert(got.collector == stock[_i].collector && got.max_pause_millis == stock[_i].pause);
    ck_assert_uint_eq(got.max_heap_bytes, GIB);
    ck_assert_uint_eq(count_warnings(), 1);
    char pattern[400];
    (void)snprintf(pattern, sizeof pattern, "are ignored: %s\\.$", stock[_i].ignored);
    expect_text(captured(STDERR_FILENO), pattern);
}

START_TEST(foreign_options_do_not_change_a_running_program)
{
    options current = parse(NULL);
    ck_assert(!options_change(&current, "-XX:+ParallelRefProcEnabled"));
    ck_assert(!options_change(&current, "-server"));
}

START_TEST(all_unknown_options_are_reported_at_once)
{
    expect_refusal("-XX:+First -server -XX:MaxGCPauseMilis=5 -Xmx1g", "-XX:Third=3",
                   "^Unrecognized option '-XX:\\+First'.* Also unrecognized: '-XX:MaxGCPauseMilis=5' \\(did you mean "
                   "'-XX:MaxGCPauseMillis='\\?\\), '-XX:Third=3'\\.$");
    ck_assert_uint_eq(count_warnings(), 0);
}

START_TEST(a_list_too_long_for_the_error_goes_to_a_warning)
{
    static char text[8192];
    char *end = text;
    for (int i = 0; i < (_i ? 300 : 60); i++)
        end += sprintf(end, "-XX:+Nothing%03d ", i);
    expect_refusal(text, NULL, "Nothing000.*standard error");
    ck_assert_uint_eq(count_warnings(), 1);
    expect_text(captured(STDERR_FILENO),
                _i ? "Nothing001.*Nothing101' and 198 more\\.$" : "Nothing001.*Nothing059'\\.$");
}

START_TEST(no_suggestion_has_another_meaning)
{
    static const char *const others[] = {"-XX:MinHeapSize=1g",          "-XX:MinRAMPercentag=5",
                                         "-XX:ErgoHeapSizeLimit=1g",    "-XX:MaxRAMFraction=2",
                                         "-XX:MaxGCMinorPauseMillis=5", "-XX:OldSize=1g"};
    for (int i = 0; i < ROWS(others); i++)
        expect_refusal(others[i], NULL, "remove it");
}

static const struct {
    const char *program, *environment;
    uint64_t least, most, warnings; /* in MiB */
} bounds[] = {
    {"-Xmx64m", NULL, 0, 64, 0},
    {"-Xmx64m -XX:NewSize=1m -XX:MaxNewSize=8m -XX:NewRatio=3", NULL, 1, 8, 0},
    {"-Xmx64m -XX:MaxNewSize=8m", NULL, 0, 8, 0},
    {"-Xmx64m -XX:NewSize=8m", NULL, 8, 64, 0},
    {"-Xmx64m -XX:NewSize=1m -Xmn8m", NULL, 8, 8, 0},
    {"-Xmx64m -XX:NewSize=8m -XX:MaxNewSize=4m", NULL, 8, 8, 1},
    {"-Xmx64m -Xmn8m", "-XX:MaxNewSize=4m", 4, 4, 0},
    {"-Xmx64m -Xmn8m", "-XX:NewSize=16m", 16, 16, 0},
    {"-Xmx64m -Xmn8m", "-XX:NewRatio=3", 0, 64, 0},
};

START_TEST(new_size_is_a_floor_and_max_new_size_a_cap)
{
    options got = parse_on(usual_machine, bounds[_i].program, bounds[_i].environment);
    ck_assert_uint_eq(got.min_young_bytes, bounds[_i].least * MIB);
    ck_assert_uint_eq(got.max_young_bytes, bounds[_i].most * MIB);
    ck_assert_uint_eq(got.young_bytes, bounds[_i].least == bounds[_i].most ? got.min_young_bytes : 0);
    ck_assert_uint_eq(count_warnings(), bounds[_i].warnings);
}

static const struct {
    const char *text;
    uint64_t initial, soft, limit; /* in MiB */
    unsigned workers, warnings;
} contained[] = {
    {"-XX:+UseContainerSupport -XX:ActiveProcessorCount=-1", 32, 512, 512, 2, 0},
    {"-XX:-UseContainerSupport", 1024, 16384, 16384, 8, 0},
    {"-XX:-UseContainerSupport -XX:MaxRAM=4g -XX:ActiveProcessorCount=3", 64, 1024, 1024, 3, 0},
    {"-XX:InitialRAMPercentage=50 -XX:MaxRAMPercentage=75", 1024, 1536, 1536, 2, 0},
    {"-XX:InitialRAMPercentage=50", 512, 512, 512, 2, 0},
    {"-XX:InitialRAMPercentage=50 -Xms8m", 8, 512, 512, 2, 1},
    {"-XX:SoftMaxHeapSize=16m", 16, 16, 512, 2, 0},
    {"-XX:SoftMaxHeapSize=16m -Xms64m", 64, 64, 512, 2, 0},
    {"-XX:SoftMaxHeapSize=1g", 32, 512, 512, 2, 0},
};

START_TEST(sizes_and_workers_in_a_container)
{
    machine_facts machine = {
        .memory_bytes = 2 * GIB, .processors = 2, .nodes = 1, .host_memory_bytes = 64 * GIB, .host_processors = 8};
    options got = parse_on(machine, contained[_i].text, NULL);
    ck_assert_uint_eq(got.initial_heap_bytes, contained[_i].initial * MIB);
    ck_assert_uint_eq(got.soft_max_heap_bytes, contained[_i].soft * MIB);
    ck_assert_uint_eq(got.max_heap_bytes, contained[_i].limit * MIB);
    ck_assert_uint_eq(got.parallel_threads, contained[_i].workers);
    ck_assert_uint_eq(count_warnings(), contained[_i].warnings);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("pasted options");
    TCase *tests = scratch_case(suite, "pasted");
    tcase_add_loop_test(tests, stock_options_apply_with_one_warning, 0, ROWS(stock));
    tcase_add_test(tests, foreign_options_do_not_change_a_running_program);
    tcase_add_test(tests, all_unknown_options_are_reported_at_once);
    tcase_add_loop_test(tests, a_list_too_long_for_the_error_goes_to_a_warning, 0, 2);
    tcase_add_test(tests, no_suggestion_has_another_meaning);
    tcase_add_loop_test(tests, new_size_is_a_floor_and_max_new_size_a_cap, 0, ROWS(bounds));
    tcase_add_loop_test(tests, sizes_and_workers_in_a_container, 0, ROWS(contained));
    return suite;
}
