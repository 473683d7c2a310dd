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

Suite *test_suite(void)
{
    Suite *suite = suite_create("pasted options");
    TCase *tests = scratch_case(suite, "pasted");
    tcase_add_loop_test(tests, stock_options_apply_with_one_warning, 0, ROWS(stock));
    tcase_add_test(tests, foreign_options_do_not_change_a_running_program);
    tcase_add_test(tests, all_unknown_options_are_reported_at_once);
    tcase_add_loop_test(tests, a_list_too_long_for_the_error_goes_to_a_warning, 0, 2);
    tcase_add_test(tests, no_suggestion_has_another_meaning);
    return suite;
}
