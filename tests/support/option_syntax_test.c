/* How options may be spelt, and what is said of those that are not. */
#include "support/log/format.h"
#include "support/options/text.h"
#include "tests/harness/objects.h"
#include "tests/support/fixtures.h"

#include <malloc.h>
#include <signal.h>

static const char *const half_a_gigabyte[] = {
    "-Xmx512m",
    "-Xmx512M",
    "-Xmx512mb",
    "-Xmx512MiB",
    "-Xmx0.5g",
    "-Xmx.5G",
    "-Xmx0.50000000000000000000000000000000000000000000g",
    "-Xmx524288k",
    "-Xmx536870912",
    "-Xmx0x200m",
    "-Xmx=512m",
    "-Xmx1g \\\n -Xmx512m # -Xmx2g",
    "'-Xmx512m'",
    "-Xmx\"512\"m ''",
    "\t-Xmx1g\r\n\v\f -Xmx512m\r\n",
    "\uFEFF\u2013Xmx1g\u00A0\u2212Xmx512m\u3000",
    "\u201C\u2014XX\uFF1AMaxHeapSize\uFF1D512m\u201D",
};

START_TEST(plain_spellings_are_accepted)
{
    ck_assert_uint_eq(parse(half_a_gigabyte[_i]).max_heap_bytes, 512 * MIB);
}

START_TEST(other_kinds_of_value)
{
    ck_assert_double_eq(parse("-XX:MaxGCPauseMillis=20ms").max_pause_millis, 20);
    ck_assert_double_eq(parse("-XX:MaxGCPauseMillis=0.1").max_pause_millis, 0.1);
    ck_assert_double_eq(parse("-XX:MaxGCPauseMillis=250us").max_pause_millis, 0.25);
    ck_assert_double_eq(parse("-XX:MaxGCPauseMillis=1.5s").max_pause_millis, 1500);
    ck_assert_uint_eq(parse("-XX:SurvivorRatio=1k").survivor_ratio, 1024);
    ck_assert_uint_eq(parse("-XX:TargetSurvivorRatio=90%").target_survivor_percent, 90);
    ck_assert_uint_eq(parse("-XX:+UseConcMarkSweepGC -XX:CMSInitiatingOccupancyFraction=-1").cms_initiating_percent,
                      92);
    ck_assert_uint_eq(parse("-XX:StopSignal=SIGRTMIN").stop_signal, SIGRTMIN);
    ck_assert_uint_eq(parse("-XX:StopSignal=SIGRTMIN+3").stop_signal, SIGRTMIN + 3);
    ck_assert_uint_eq(parse("-XX:StopSignal=RTMAX-1").stop_signal, SIGRTMAX - 1);
    ck_assert_uint_eq(parse("-XX:StopSignal=50").stop_signal, 50);
    ck_assert(!parse("-XX:+StressGC -XX:\u2013StressGC").stress);
}

static const char *const refusals[][2] = {
    {"-Xmx1m", "'-Xmx1m' is outside the allowed range.* 2m to 1t"},
    {"-Xmx0", "2m to 1t"},
    {"-Xmx1025g", "2m to 1t"},
    {"-Xmx16777217t", "outside the allowed range"},
    {"-Xmx340282366920938463463374607432305082368", "outside the allowed range"},
    {"-Xmx-1", "'-Xmx-1' has an invalid value.* 2m to 1t"},
    {"-Xmx64mm", "invalid value"},
    {"-Xmx1,5g", "invalid value"},
    {"-Xmx4000000.5", "invalid value"},
    {"-Xmx 64m", "'-Xmx' has no value"},
    {"-Xss135k", "136k to 1g"},
    {"-XX:G1HeapRegionSize=64m", "256k to 32m"},
    {"-XX:MaxTenuringThreshold=17", "MaxTenuringThreshold.* 0 to 16"},
    {"-XX:ParallelGCThreads=0", "1 to 256"},
    {"-XX:ConcGCThreads=257", "1 to 256"},
    {"-XX:NewRatio=1.5", "whole number"},
    {"-XX:NewRatio", "has no value"},
    {"-XX:MaxGCPauseMillis=0", "0.001 to 3600000"},
    {"-XX:MaxGCPauseMillis=nan", "invalid value"},
    {"-XX:MaxGCPauseMillis=10m", "invalid value"},
    {"-XX:MaxRAMPercentage=100.5", "0 to 100"},
    {"-XX:StopSignal=10", "StopSignal=10.*real-time signal"},
    {"-XX:StopSignal=SIGUSR1", "real-time signal"},
    {"-XX:StopSignal=SIGRTMIN+31", "outside the allowed range"},
    {"-XX:UseG1GC=true", "write -XX:\\+UseG1GC or -XX:-UseG1GC"},
    {"-XX:+NewRatio", "write -XX:NewRatio=<value>"},
    {"-XX:+UseG1Gc", "'-XX:\\+UseG1Gc'. Did you mean '-XX:\\+UseG1GC'"},
    {"-XX:MaxGCPauseMilis=5", "Did you mean '-XX:MaxGCPauseMillis='"},
    {"MaxGCPauseMillis=5", "Did you mean '-XX:MaxGCPauseMillis='"},
    {"-xx:+UseSerialGC", "Did you mean '-XX:\\+UseSerialGC'"},
    {"-xmx64m", "Did you mean '-Xmx'"},
    {"-Xlgo:gc", "Unrecognized option '-Xlgo:gc'"},
    {"-XX:+UseShenandoahGC", "Unrecognized option '-XX:\\+UseShenandoahGC': remove it"},
    {"-Xmx'64m", "Unmatched quote.*-Xmx64m"},
    {"-Xmx64m\033[2J", "'-Xmx64m' has a control character \\(0x1B\\)"},
    {"-Xlog:gcc", "Invalid tag 'gcc'.*safepoint"},
    {"-Xlog:gc,", "Invalid tag ''"},
    {"-Xlog:gc=loud", "Invalid level 'loud'"},
    {"-Xlog:gc::colour", "Invalid decorator 'colour'"},
    {"-Xlog:gc:file=", "needs a path"},
    {"-Xloggc:", "needs a path"},
    {"-Xlog:gc:gc.log::filecount=1001", "outside the allowed range.*0 to 1000"},
    {"-Xlog:gc:gc.log::filesize", "has no value"},
    {"-Xlog:gc:gc.log::files=2", "Invalid output option 'files'"},
    {"-Xlog:gc:stdout::filecount=2", "Only a file can be rotated"},
    {"-Xlog::1 -Xlog::2 -Xlog::3 -Xlog::4 -Xlog::5 -Xlog::6 -Xlog::7 -Xlog::8 -Xlog::9", "::9.*limit of 8"},
};

START_TEST(refusals_name_the_cause)
{
    expect_refusal(refusals[_i][0], NULL, refusals[_i][1]);
}

START_TEST(long_input_is_refused)
{
    static char text[OPTION_TEXT_BYTES + 2];
    memset(stpcpy(text, "-Xlog:gc:"), 'a', LOG_PATH_BYTES);
    expect_refusal(text, NULL, "path of 1 to 1023 bytes");
    memset(text, 'a', OPTION_WORD_BYTES);
    expect_refusal(text, NULL, "limit of 2047 bytes");
    memset(text, ' ', OPTION_TEXT_BYTES);
    parse(text);
    text[OPTION_TEXT_BYTES] = ' ';
    expect_refusal(text, NULL, "limit of 65536 bytes");
}

START_TEST(the_locale_does_not_matter)
{
    use_turkish_locale();
    options got = parse("-XX:MaxGCPauseMillis=0.5 -Xmx64MIB -Xlog:GC+INIT=INFO");
    ck_assert(got.max_pause_millis == 0.5 && got.max_heap_bytes == 64 * MIB);
    ck_assert_int_eq(got.log.outputs[0].levels[LOG_GC_INIT], LOG_INFO);
    expect_refusal("-XX:MaxGCPauseMillis=0,5", NULL, "from 0\\.001 to");
}

static void *parse_everything(void *errno_kept)
{
    options result;
    errno = EDOM;
    for (int i = 0; i < ROWS(refusals); i++)
        options_parse(&result, half_a_gigabyte[i % ROWS(half_a_gigabyte)], refusals[i][0], &usual_machine);
    options_parse(&result, "-XX:+UseSerialGC -XX:MaxGCPauseMillis=0.5 -XX:+PrintGC", NULL, &usual_machine);
    *(bool *)errno_kept = errno == EDOM;
    return NULL;
}

/* A thread's first malloc gives it an arena, which stays after the memory is freed. */
START_TEST(parsing_leaves_malloc_and_errno_alone)
{
    bool errno_kept = false;
    pthread_t thread;
    size_t before = mallinfo2().arena;
    ck_assert_int_eq(pthread_create(&thread, NULL, parse_everything, &errno_kept), 0);
    pthread_join(thread, NULL);
    ck_assert_uint_eq(mallinfo2().arena, before);
    ck_assert(errno_kept);
}

static void random_options(char *text, uint64_t *seed)
{
    char *end = text;
    for (uint64_t words = 1 + random_below(seed, 3); words; words--) {
        const char *word = random_below(seed, 2) ? refusals[random_below(seed, ROWS(refusals))][0]
                                                 : half_a_gigabyte[random_below(seed, ROWS(half_a_gigabyte))];
        end = stpcpy(stpcpy(end, word), " ");
    }
    for (uint64_t edits = random_below(seed, 3); edits; edits--)
        text[random_below(seed, (uint64_t)(end - text))] = (char)random_below(seed, 256);
}

START_TEST(damaged_options_give_a_sound_heap_or_one_line)
{
    uint64_t seed = 1;
    unsigned accepted = 0, faults = 0;
    for (int round = 0; round < 20000; round++) {
        char text[512];
        options got;
        random_options(text, &seed);
        error_set("\n");
        if (options_parse(&got, text, NULL, &usual_machine)) {
            accepted++;
            faults += got.max_heap_bytes % got.region_bytes || got.max_heap_bytes < 8 * got.region_bytes ||
                      got.initial_heap_bytes > got.max_heap_bytes || got.young_bytes >= got.max_heap_bytes;
        } else {
            faults += strpbrk(error_last(), "\n\r\033") != NULL;
        }
    }
    ck_assert_uint_eq(faults, 0);
    ck_assert_uint_gt(accepted, 1000);
}

/* One letter a tag set, in the order of log_tags: the first of its level's name, or a dot. */
static const char *const selections[][2] = {
    {"-Xlog", "iiiiiiiiiiiiii"},
    {"-Xlog:gc", "i............."},
    {"-Xlog:gc*", "iiiiiiiiiiiii."},
    {"-Xlog:all=warning,GC=Debug", "dwwwwwwwwwwwww"},
    {"-Xlog:age+gc=trace,safepoint", "....t........i"},
    {"-Xlog:gc+lull", "..........i..."},
    {"-Xlog:gc+lull*=debug,gc+ergo*=off", "..........d.d."},
    {"-Xlog:gc -Xlog:gc+heap=error:stdout", "i....e........"},
    {"-Xlog:gc*:stderr -XX:+PrintGCDetails -Xlog:disable -Xlog:safepoint", ".............i"},
    {"-verbose:gc", "i............."},
    {"-XX:+PrintGC -XX:+PrintTenuringDistribution", "i...t........."},
    {"-XX:+PrintGCDetails -XX:+PrintGCApplicationStoppedTime -Xlog:gc+init=off", "i.iiiiiiiiiiii"},
};

START_TEST(log_selectors)
{
    log_settings log = parse(selections[_i][0]).log;
    char letters[LOG_TAG_SETS + 1] = "";
    for (log_tags tags = 0; tags < LOG_TAG_SETS; tags++)
        letters[tags] = ".ewidt"[log.outputs[0].levels[tags]];
    ck_assert(log.count == 1 && log.outputs[0].destination == LOG_TO_STDOUT);
    ck_assert_str_eq(letters, selections[_i][1]);
}

START_TEST(log_outputs)
{
    log_settings log = parse("-Xlog:gc:stderr:none -Xlog:gc:file='a b\u2013.log' -Xlog:gc:c=d:t,PID").log;
    ck_assert(log.count == 3 && log.outputs[0].destination == LOG_TO_STDERR && log.outputs[0].decorators == 0);
    ck_assert_str_eq(log.outputs[1].path, "a b\u2013.log");
    ck_assert_str_eq(log.outputs[2].path, "c=d");
    ck_assert_uint_eq(log.outputs[2].decorators, 1U << LOG_WITH_TIME | 1U << LOG_WITH_PID);
    ck_assert_uint_eq(parse_on(usual_machine, "-Xlog:gc", "-Xlog:gc=off").log.count, 0);
    ck_assert_uint_eq(count_warnings(), 0);

    log = parse("-Xlog:async -Xlog:gc:a -Xlog:gc:b::filesize=1.5MB,filecount=12").log;
    ck_assert(log.outputs[0].rotation.files == 5 && log.outputs[0].rotation.bytes == 20 * MIB);
    ck_assert(log.outputs[1].rotation.files == 12 && log.outputs[1].rotation.bytes == 1536 * KIB);

    ck_assert_uint_eq(parse("-Xlog:heap,gc+ref=debug").log.count, 0);
    expect_text(captured(STDERR_FILENO), "No tag set matches 'heap'", "No tag set matches 'gc\\+ref'");
}

START_TEST(old_log_flags_share_one_file)
{
    log_settings log = parse("-XX:+PrintGCDetails -Xloggc:12:00.log -XX:+PrintGCDateStamps -verbose:gc").log;
    ck_assert(log.count == 1 && log.outputs[0].levels[LOG_GC_HEAP] == LOG_INFO);
    ck_assert(log.outputs[0].decorators & 1U << LOG_WITH_TIME);
    ck_assert_str_eq(log.outputs[0].path, "12:00.log");
    ck_assert_uint_eq(count_warnings(), 3);
    log = parse("-Xloggc:a -XX:+UseGCLogFileRotation -XX:NumberOfGCLogFiles=7 -XX:GCLogFileSize=2M").log;
    ck_assert(log.outputs[0].rotation.files == 7 && log.outputs[0].rotation.bytes == 2 * MIB);
    ck_assert_uint_eq(parse("-Xloggc:a -XX:-UseGCLogFileRotation").log.outputs[0].rotation.bytes, 0);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("option syntax");
    TCase *tests = scratch_case(suite, "syntax");
    tcase_add_loop_test(tests, plain_spellings_are_accepted, 0, ROWS(half_a_gigabyte));
    tcase_add_test(tests, other_kinds_of_value);
    tcase_add_loop_test(tests, refusals_name_the_cause, 0, ROWS(refusals));
    tcase_add_test(tests, long_input_is_refused);
    tcase_add_test(tests, the_locale_does_not_matter);
    tcase_add_test(tests, parsing_leaves_malloc_and_errno_alone);
    tcase_add_test(tests, damaged_options_give_a_sound_heap_or_one_line);
    tcase_add_loop_test(tests, log_selectors, 0, ROWS(selections));
    tcase_add_test(tests, log_outputs);
    tcase_add_test(tests, old_log_flags_share_one_file);
    return suite;
}
