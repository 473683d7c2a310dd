/* Files of options, and what is said about where an option came from. */
#include "support/options/text.h"
#include "tests/support/fixtures.h"

#include <lull.h>
#include <sys/stat.h>

static void save_bytes(const char *path, const char *bytes, size_t length)
{
    FILE *file = fopen(path, "w");
    ck_assert(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
}

static void save(const char *path, const char *text)
{
    save_bytes(path, text, strlen(text));
}

static const char *const same_files[] = {
    "-Xmx48m -Xlog:gc:'a b'",
    "\uFEFF# Don't \"edit\r\n\r\n-Xmx48m   # was 32m\r\n  -Xlog:gc:\"a b\"\r\n# -Xmx1g",
    "# classic line ends\r-Xmx48m#c\r-Xlog:gc:'a b'\r",
    "-Xmx48m \\\n  -Xlog:gc:'a b' \\ \r\n",
    "\u2013Xmx48mb\n\u2013Xlog\uFF1Agc\uFF1A\u201Ca b\u201D\n",
};

START_TEST(files_as_people_save_them)
{
    static const char *const ways[] = {"@'my options'", "\"@my options\"", "-XX:VMOptionsFile='my options'", "@outer"};
    save("my options", same_files[_i]);
    save("outer", "-Xmx1g\n@\"my options\"\n");
    for (int way = 0; way < ROWS(ways); way++) {
        options got = parse_on(usual_machine, "-Xmx2g", ways[way]);
        ck_assert(got.max_heap_bytes == 48 * MIB && got.log.count == 1);
        ck_assert_str_eq(got.log.outputs[0].path, "a b");
    }
}

START_TEST(utf_16_is_read)
{
    static const uint16_t units[] = u"\uFEFF-Xmx48m\r\n-Xlog:gc:\u00E9\u4E2D\U0001F600\r\n";
    char bytes[sizeof units];
    if (_i)
        swab(units, bytes, sizeof units);
    else
        memcpy(bytes, units, sizeof units);
    save_bytes("wide", bytes, sizeof bytes - 2);
    ck_assert_uint_eq(parse("@wide").max_heap_bytes, 48 * MIB);
    ck_assert_str_eq(parse("@wide").log.outputs[0].path, "\u00E9\u4E2D\U0001F600");
    save_bytes("wide", bytes + 2, sizeof bytes - 4);
    expect_refusal("@wide", NULL, "'wide' has a null byte");
}

START_TEST(only_an_argument_file_has_escapes)
{
    save("f", "-Xlog:gc:\"a\\\\b\\\"#\\\n     c\" -Xlog:gc:'open end\n-Xmx48m");
    options got = parse("@f");
    ck_assert_str_eq(got.log.outputs[0].path, "a\\b\"#c");
    ck_assert_str_eq(got.log.outputs[1].path, "open end");
    ck_assert_uint_eq(got.max_heap_bytes, 48 * MIB);
    save("f", "-Xlog:gc:'a\\\\b'");
    ck_assert_str_eq(parse("-XX:VMOptionsFile=f").log.outputs[0].path, "a\\\\b");
    save("f", "-Xlog:gc:'a");
    expect_refusal("-XX:VMOptionsFile=f", NULL, "^In f, line 1: Unmatched quote");
}

START_TEST(a_file_stands_in_place_but_flags_give_way)
{
    save("f", "-XX:NewRatio=3");
    ck_assert_uint_eq(parse("-XX:NewRatio=4 @f").new_ratio, 3);
    ck_assert_uint_eq(parse("@f -XX:NewRatio=4").new_ratio, 4);
    save("flags", "# comment\n+UseSerialGC\nNewRatio=3\nSurvivorRatio=5\n");
    options got = parse("-XX:NewRatio=4 -XX:Flags=flags");
    ck_assert(got.collector == COLLECTOR_SERIAL && got.new_ratio == 4 && got.survivor_ratio == 5);
    ck_assert_uint_eq(parse_on(usual_machine, "-XX:NewRatio=4", "-XX:Flags=flags").new_ratio, 3);
    got = parse(NULL);
    save("f", "-XX:MaxGCPauseMillis=3");
    ck_assert(options_change(&got, "@f") && got.max_pause_millis == 3);
}

static const char *const bad_files[][2] = {
    {"-Xmx48m\r\n\r\n-Xms1x\r\n", "^In f, line 3: The option '-Xms1x' has an invalid value"},
    {"#\n-XX:+UseG1Gc", "^In f, line 2: Unrecognized.*Did you mean '-XX:\\+UseG1GC'"},
    {"@f", "^In f, line 1: The options file 'f' includes itself"},
    {"@link", "'link' includes itself"},
    {"-XX:VMOptionsFile=g", "^In g, line 1: .*'./f' includes itself"},
    {"@missing", "'missing' \\(No such file"},
    {"@.", "'.' is not a regular file"},
    {"@fifo", "'fifo' is not a regular file"},
    {"@ g", "'@' needs a path"},
    {"-Xlog:gc:a#b", "runs into a #"},
    {"-Xlog:gc:'a\\nb'", "control character"},
};

START_TEST(faults_name_the_file_and_line)
{
    save("f", bad_files[_i][0]);
    save("g", "@./f");
    ck_assert(symlink("f", "link") == 0 && mkfifo("fifo", 0600) == 0);
    expect_refusal(NULL, "@f", bad_files[_i][1]);
}

START_TEST(files_have_limits)
{
    static char text[OPTION_TEXT_BYTES + 1];
    memset(text, '\n', sizeof text);
    save_bytes("long", text, OPTION_TEXT_BYTES);
    parse("@long");
    save_bytes("long", text, OPTION_TEXT_BYTES + 1);
    expect_refusal("@long", NULL, "'long' is longer than the limit of 65536 bytes");

    for (int level = 0; level < 9; level++) {
        char name[] = {(char)('a' + level), '\0'}, chain[] = {'@', (char)('b' + level), '\0'};
        save(name, level < 8 ? chain : "-Xmx48m");
    }
    ck_assert_uint_eq(parse("@b").max_heap_bytes, 48 * MIB);
    expect_refusal("@a", NULL, "limit of 8 files inside one another");
    expect_refusal("@b @b @b @b @b @b @b @b @i", NULL, "limit of 64 files");
}

START_TEST(unknown_options_are_skipped_on_request)
{
    options got = parse_on(usual_machine, "-server -XX:+Nothing -Xmx48m", "-XX:+IgnoreUnrecognizedVMOptions -Dx=y");
    ck_assert(got.max_heap_bytes == 48 * MIB && !count_warnings());
    expect_refusal("-XX:+IgnoreUnrecognizedVMOptions -Xmx1", NULL, "outside the allowed range");
    expect_refusal("-XX:+IgnoreUnrecognizedVMOptions -sever", "-XX:-IgnoreUnrecognizedVMOptions", "^Unrecognized");
    ck_assert(!options_change(&got, "-server"));
}

START_TEST(the_dump_path_follows_the_rules_of_other_options)
{
    save("f", "HeapDumpPath=from-flags");
    ck_assert_str_eq(parse_on(usual_machine, "-XX:Flags=f", NULL).heap_dump_path, "from-flags");
    ck_assert_str_eq(parse_on(usual_machine, "-XX:HeapDumpPath=direct -XX:Flags=f", NULL).heap_dump_path, "direct");
    options last = parse_on(usual_machine, "-XX:HeapDumpPath=first -XX:+PrintFlagsFinal", "-XX:HeapDumpPath='a b'");
    ck_assert_str_eq(last.heap_dump_path, "a b");
    expect_text(captured(STDOUT_FILENO), "ccstr HeapDumpPath += a b +\\{LULL_OPTIONS}$");
    char text[2 * LOG_PATH_BYTES];
    (void)snprintf(text, sizeof text, "-XX:HeapDumpPath=%0*d", LOG_PATH_BYTES, 0);
    ck_assert(!options_parse(&last, text, NULL, &usual_machine));
    expect_text(error_last(), "has a path of more than 1023 bytes");
}

START_TEST(final_flags_show_values_and_origins)
{
    save("f", "-XX:MaxGCPauseMillis=0.5");
    parse_on(usual_machine, "-XX:+PrintFlagsFinal -Xmx65000k -XX:NewRatio=3", "@f -XX:+StressGC");
    const char *listing = captured(STDOUT_FILENO);
    expect_text(listing, "^\\[Global flags]$", "bool UseG1GC += true +\\{ergonomic}$",
                "UseSerialGC += false +\\{default}$", "size_t MaxHeapSize += 66584576 +\\{lull_init, ergonomic}$",
                "NewRatio += 3 +\\{lull_init}$", "SurvivorRatio += 8 +\\{default}$",
                "MaxGCPauseMillis += 0.5 +\\{LULL_OPTIONS, file f}$", "ParallelGCThreads += 4 +\\{ergonomic}$",
                "StressGC += true +\\{LULL_OPTIONS}$");
    ck_assert_uint_eq(count_matches(listing, " MaxHeapSize"), 1);
}

/* The test below runs this program again, to do only this. */
__attribute__((constructor)) static void exit_with_the_heap_limit(void)
{
    if (getenv("LULL_TEST_HEAP_LIMIT"))
        _exit(lull_init("-Xmx32m") == 0 ? (int)(lull_stats_get().max_bytes / MIB) : 1);
}

static void run_again(int privileged)
{
    enum { NOBODY = 65534 };
    /* The kernel treats a program as set-uid whenever its real and effective users differ. */
    if (!privileged || setreuid(NOBODY, 0) == 0)
        execve("/proc/self/exe", (char *[]){"again", NULL},
               (char *[]){"LULL_TEST_HEAP_LIMIT=1", "LULL_OPTIONS=-Xmx64m", NULL});
}

START_TEST(a_set_uid_program_ignores_the_environment)
{
    ck_assert_int_eq(run_child(run_again, false), W_EXITCODE(64, 0));
    ck_assert_int_eq(run_child(run_again, true), W_EXITCODE(32, 0));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("option files");
    TCase *tests = scratch_case(suite, "files");
    tcase_add_loop_test(tests, files_as_people_save_them, 0, ROWS(same_files));
    tcase_add_loop_test(tests, utf_16_is_read, 0, 2);
    tcase_add_test(tests, only_an_argument_file_has_escapes);
    tcase_add_test(tests, a_file_stands_in_place_but_flags_give_way);
    tcase_add_loop_test(tests, faults_name_the_file_and_line, 0, ROWS(bad_files));
    tcase_add_test(tests, files_have_limits);
    tcase_add_test(tests, unknown_options_are_skipped_on_request);
    tcase_add_test(tests, the_dump_path_follows_the_rules_of_other_options);
    tcase_add_test(tests, final_flags_show_values_and_origins);
    if (geteuid() == 0) {
        tests = test_case(suite, "set-uid");
        tcase_set_tags(tests, "runs_itself");
        tcase_add_test(tests, a_set_uid_program_ignores_the_environment);
    }
    return suite;
}
