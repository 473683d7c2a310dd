#include "support/descriptor.h"
#include "support/log/log.h"
#include "support/log/writer.h"
#include "tests/harness/threads.h"
#include "tests/support/fixtures.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* A flood is far more than the buffer and a pipe hold together. */
enum { LINE_BYTES = 100, FLOOD_LINES = 4 * LOG_BUFFER_BYTES / LINE_BYTES, LOGGERS = 4, LINES_EACH = 2000 };

static bool try_log(const char *text)
{
    options parsed = parse(text);
    return log_open(&parsed.log);
}

static void start_log(const char *text)
{
    ck_assert_msg(try_log(text), "%s", error_last());
}

/* Valid until the next call. */
static const char *read_all(int descriptor)
{
    static char text[8 * LOG_BUFFER_BYTES];
    size_t length = 0;
    for (ssize_t count; (count = read(descriptor, text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)count;
    text[length] = '\0';
    close(descriptor);
    return text;
}

static const char *contents(const char *path)
{
    int descriptor = open(path, O_RDONLY);
    ck_assert_msg(descriptor >= 0, "there is no %s", path);
    return read_all(descriptor);
}

static void log_once(const char *text, const char *message)
{
    start_log(text);
    log_line(LOG_GC, LOG_INFO, "%s", message);
    log_close();
}

static void flood(void)
{
    for (int i = 0; i < FLOOD_LINES; i++)
        log_line(LOG_GC, LOG_INFO, "%0*d", LINE_BYTES - 1, i);
}

/* Returns the end to read. */
static int pipe_from_stdout(void)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    dup2(ends[1], STDOUT_FILENO);
    close(ends[1]);
    return ends[0];
}

START_TEST(lines_are_filtered_decorated_and_padded)
{
    start_log("-Xlog:gc,gc+age=debug -Xlog:safepoint,gc=warning:stderr:tags,level");
    ck_assert(log_enabled(LOG_GC_AGE, LOG_DEBUG) && log_enabled(LOG_SAFEPOINT, LOG_INFO));
    ck_assert(!log_enabled(LOG_GC_AGE, LOG_TRACE) && !log_enabled(LOG_GC_HEAP, LOG_ERROR));
    log_line(LOG_GC, LOG_INFO, "GC(%d) first", 0);
    log_line(LOG_GC, LOG_DEBUG, "hidden");
    log_line(LOG_GC_AGE, LOG_DEBUG, "second");
    log_line(LOG_SAFEPOINT, LOG_INFO, "third");
    log_line(LOG_GC, LOG_ERROR, "fourth");
    log_close();
    ck_assert(!log_enabled(LOG_GC, LOG_ERROR));
    expect_text(captured(STDOUT_FILENO), "^\\[[0-9]+\\.[0-9]{3}s]\\[info]\\[gc] GC\\(0\\) first$",
                "s]\\[debug]\\[gc,age] second$", "s]\\[error]\\[gc    ] fourth$");
    ck_assert_uint_eq(count_matches(captured(STDOUT_FILENO), "\n"), 3);
    ck_assert_str_eq(captured(STDERR_FILENO), "[info][safepoint] third\n[error][gc       ] fourth\n");
}

START_TEST(every_decorator)
{
    setenv("TZ", "XYZ-5:30", 1);
    tzset();
    log_once("-Xlog:gc::tags,level,tid,pid,hostname,un,tn,um,tm,uptime,utctime,time", "all");
    const char *line = captured(STDOUT_FILENO);
    expect_text(line, "^\\[[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}\\.[0-9]{3}\\+0530]", "^\\[[-0-9T:.]{23}\\+0000]",
                "^\\[[0-9.]+s]\\[[0-9]{13}ms]\\[[0-9]+ms](\\[[0-9]+ns]){2}\\[[^]]+](\\[[0-9]+]){2}\\[info]\\[gc] all$");
    ck_assert_double_eq(first_number(line, "\\[([0-9]+)]"), getpid());
}

START_TEST(text_stays_text_and_bounded)
{
    start_log("-Xlog:gc::none");
    log_line(LOG_GC, LOG_INFO, "%s", "a\nb\033[2J%n\u00E9");
    log_line(LOG_GC, LOG_INFO, "%5000d", 1);
    log_close();
    expect_text(captured(STDOUT_FILENO), "^a\\?b\\?\\[2J%n\u00E9\n {1023}\n$");
}

START_TEST(numbers_have_a_decimal_point)
{
    use_turkish_locale();
    start_log("-Xlog:gc::none");
    log_line(LOG_GC, LOG_INFO, "%.3fms", 1.5);
    log_close();
    ck_assert_str_eq(captured(STDOUT_FILENO), "1.500ms\n");
    ck_assert_str_eq(localeconv()->decimal_point, ",");
}

START_TEST(file_names_expand)
{
    log_once("-Xlog:gc:file=gc-%p-%t-%x.log:none", "named");
    glob_t found;
    ck_assert_int_eq(glob("gc-*", 0, NULL, &found), 0);
    ck_assert_double_eq(first_number(found.gl_pathv[0], "^gc-([0-9]+)-[-0-9]{10}_[-0-9]{8}-%x.log$"), getpid());
    ck_assert_str_eq(contents(found.gl_pathv[0]), "named\n");
    globfree(&found);
}

START_TEST(earlier_logs_are_kept)
{
    log_once("-Xlog:gc:gc.log:none", "first");
    log_once("-Xlog:gc:gc.log:none", "second");
    log_once("-Xlog:gc:gc.log:none", "third");
    ck_assert_int_eq(symlink("gc.log", "link"), 0);
    log_once("-Xlog:gc:link:none", "fourth");
    ck_assert_str_eq(contents("gc.log.0"), "first\n");
    ck_assert_str_eq(contents("gc.log.1"), "second\n");
    ck_assert_str_eq(contents("gc.log"), "third\nfourth\n");
}

static void log_numbers(const char *text, int count)
{
    start_log(text);
    ck_assert_int_eq(chdir("folder"), 0);
    for (int i = 0; i < count; i++)
        log_line(LOG_GC, LOG_INFO, "%0*d", LINE_BYTES - 1, i);
    log_close();
    ck_assert_int_eq(chdir(".."), 0);
}

/* How many lines the matching files have. Together they must be the last ones, each once. */
static int count_last_lines(const char *pattern, size_t files, int total)
{
    glob_t found;
    ck_assert(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == files);
    long count = 0, sum = 0;
    for (size_t i = 0; i < files; i++) {
        const char *text = contents(found.gl_pathv[i]);
        size_t length = strlen(text);
        ck_assert(length % LINE_BYTES == 0 && length < 10 * KIB + PIPE_BUF);
        for (; *text; text += LINE_BYTES, count++)
            sum += total - atoi(text);
    }
    globfree(&found);
    ck_assert_int_eq(sum, count * (count + 1) / 2);
    return (int)count;
}

START_TEST(rotation_keeps_the_last_lines)
{
    ck_assert_int_eq(mkdir("folder", 0700), 0);
    log_numbers("-Xlog:gc:few:none:filecount=3,filesize=10k", 5000);
    ck_assert_int_gt(count_last_lines("few*", 4, 5000), 300);
    log_numbers("-Xlog:gc:many:none:filecount=11,filesize=10k", 5000);
    ck_assert_int_gt(count_last_lines("many*", 12, 5000), 1100);
    ck_assert(access("many.00", F_OK) == 0 && access("many.10", F_OK) == 0);
    log_numbers("-Xlog:gc:one:none:filecount=0,filesize=1k", 90);
    log_numbers("-Xlog:gc:one:none:filecount=0,filesize=1k", 80);
    ck_assert_int_eq(count_last_lines("one*", 1, 80), 80);
}

START_TEST(only_a_regular_file_is_renamed_or_replaced)
{
    ck_assert(mkdir("folder", 0700) == 0 && symlink("target", "link") == 0 && mkfifo("gc.log.0", 0600) == 0);
    log_numbers("-Xlog:gc:link:none:filesize=1k -Xlog:gc:gc.log:none:filecount=1,filesize=1k", 100);
    ck_assert_int_eq(count_last_lines("link*", 1, 100), 100);
    ck_assert_int_eq(count_last_lines("gc.log", 1, 100), 100);
    struct stat status;
    ck_assert(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
    ck_assert(lstat("gc.log.0", &status) == 0 && S_ISFIFO(status.st_mode));
}

/* A limit on file sizes fails a write just as a full disk does. */
START_TEST(a_full_disk_drops_lines_and_then_recovers)
{
    enum { FITTING = 100, LINES = 200 };
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    start_log("-Xlog:gc:gc.log:none");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){FITTING * LINE_BYTES + 7, usual.rlim_max});
    for (int i = 0; i < LINES; i++)
        log_line(LOG_GC, LOG_INFO, "%0*d", LINE_BYTES - 1, i);
    while (log_lines_dropped() < LINES - FITTING)
        os_sleep(MILLISECOND);
    setrlimit(RLIMIT_FSIZE, &usual);
    log_line(LOG_GC, LOG_INFO, "again");
    log_close();
    expect_text(contents("gc.log"), "099\n0000000\n");
    expect_text(contents("gc.log"), "^again$");
    expect_text(contents("gc.log"), "^Dropped 100 log lines");
}

START_TEST(a_failed_change_keeps_the_log)
{
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    start_log("-Xlog:gc:gc.log:none");
    errno = EDOM;
    log_settings missing = {1, {{.destination = LOG_TO_FILE, .path = "missing/gc.log"}}};
    bool opened = log_open(&missing);
    log_line(LOG_GC, LOG_INFO, "kept");
    ck_assert(errno == EDOM && !opened);
    expect_text(error_last(), "missing/gc.log.*No such file");
    ck_assert(!try_log("-Xlog:safepoint:gc.log -Xlog:gc -Xlog:gc:fifo"));
    expect_text(error_last(), "'fifo': nothing reads it");
    log_line(LOG_GC, LOG_INFO, "still");
    log_close();
    ck_assert_str_eq(contents("gc.log"), "kept\nstill\n");
    ck_assert_str_eq(captured(STDOUT_FILENO), "");
}

START_TEST(threads_and_descriptors_last_only_while_needed)
{
    log_once("-Xlog:gc", "a sanitizer starts its own thread with the first one");
    descriptor probe;
    ck_assert(descriptor_keep(&probe, open("/dev/null", O_RDONLY)));
    int next_descriptor = probe.number;
    descriptor_close(&probe);
    start_log("-Xlog:gc:gc.log");
    ck_assert_int_eq(fcntl(next_descriptor, F_GETFD), FD_CLOEXEC);
    size_t threads = count_process_threads();
    start_log("-Xlog:disable");
    ck_assert_int_eq(fcntl(next_descriptor, F_GETFD), -1);
    while (count_process_threads() >= threads) /* a joined thread stays listed for a moment */
        os_sleep(MILLISECOND);
    log_close();
}

START_TEST(lines_appear_without_a_close)
{
    int reader = pipe_from_stdout();
    start_log("-Xlog:gc::none");
    for (int i = 0; i < 2000; i++) {
        char line[8];
        log_line(LOG_GC, LOG_INFO, "now");
        ck_assert_int_eq(read(reader, line, sizeof line), 4);
    }
    log_close();
}

START_TEST(a_slow_reader_loses_whole_lines_and_is_told)
{
    int reader = pipe_from_stdout();
    if (_i)
        fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    start_log("-Xlog:gc::none");
    flood();
    FILE *stream = fdopen(reader, "r");
    int arrived = 0, dropped = 0, damaged = 0, previous = -1;
    for (char line[2 * LINE_BYTES]; arrived + dropped < FLOOD_LINES && fgets(line, sizeof line, stream);) {
        if (strncmp(line, "Dropped ", 8) == 0) {
            dropped += atoi(line + 8);
        } else {
            damaged += strlen(line) != LINE_BYTES || atoi(line) <= previous;
            previous = atoi(line);
            arrived++;
        }
    }
    ck_assert_int_eq(damaged, 0);
    ck_assert_int_ge(arrived, LOG_BUFFER_BYTES / LINE_BYTES);
    ck_assert_int_gt(dropped, 0);
    ck_assert_int_eq(arrived + dropped, FLOOD_LINES);
    log_close();
    fclose(stream);
}

START_TEST(a_failing_output_raises_no_signal)
{
    close(pipe_from_stdout());
    log_once("-Xlog:gc -Xlog:gc:gc.log:none", "one pipe is broken");
    ck_assert_str_eq(contents("gc.log"), "one pipe is broken\n");
}

static void log_and_exit(int stuck)
{
    if (stuck)
        pipe_from_stdout();
    start_log("-Xlog:gc -Xlog:safepoint:gc.log:none");
    if (stuck)
        flood();
    for (int i = 0; i < 1000; i++)
        log_line(LOG_SAFEPOINT, LOG_INFO, "pending");
    exit(EXIT_SUCCESS);
}

START_TEST(exit_flushes_and_never_hangs)
{
    ck_assert_int_eq(run_child(log_and_exit, _i), 0);
    ck_assert_uint_eq(count_matches(contents("gc.log"), "^pending$"), 1000);
}

static void log_in_child(int number)
{
    log_line(LOG_GC, LOG_INFO, "child %d", number);
    log_close();
}

START_TEST(a_child_writes_only_its_own_lines)
{
    start_log("-Xlog:gc:gc.log:none -Xlog:gc:own-%p:none");
    for (int i = 0; i < 20; i++) {
        log_line(LOG_GC, LOG_INFO, "parent");
        ck_assert_int_eq(run_child(log_in_child, i), 0);
    }
    log_close();
    ck_assert_uint_eq(count_matches(contents("gc.log"), "^parent$"), 20);
    ck_assert_uint_eq(count_matches(contents("gc.log"), "^child [0-9]+$"), 20);
    glob_t found;
    ck_assert(glob("own-*", 0, NULL, &found) == 0 && found.gl_pathc == 21);
    for (size_t i = 0; i < found.gl_pathc; i++)
        ck_assert_uint_eq(count_matches(contents(found.gl_pathv[i]), "^child"),
                          atoi(found.gl_pathv[i] + 4) != getpid());
    globfree(&found);
}

static atomic_int loggers_done;

/* With a cancellation pending all the while. */
static void *log_many(void *number)
{
    pthread_cancel(pthread_self());
    for (int i = 0; i < LINES_EACH; i++)
        log_line(LOG_GC, LOG_INFO, "%d %d", (int)(intptr_t)number, i);
    loggers_done++;
    return NULL;
}

START_TEST(outputs_change_while_threads_log)
{
    pthread_t threads[LOGGERS];
    start_log("-Xlog:gc:gc.log:level");
    for (intptr_t i = 0; i < LOGGERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, log_many, (void *)i), 0);
    do {
        start_log("-Xlog:gc::pid -Xlog:gc:gc.log:tags");
        start_log("-Xlog:gc:gc.log:level");
    } while (loggers_done < LOGGERS);
    for (int i = 0; i < LOGGERS; i++)
        pthread_join(threads[i], NULL);
    log_close();

    int next[LOGGERS] = {0}, number, index, length;
    for (const char *line = contents("gc.log"); *line; line += length) {
        char copy[32] = "";
        length = (int)strcspn(line, "\n") + 1;
        memcpy(copy, line, length < 32 ? (size_t)length : 31);
        ck_assert_msg(sscanf(copy, "[%*[a-z]] %d %d", &number, &index) == 2 && index == next[number]++, "%s", copy);
    }
    for (int i = 0; i < LOGGERS; i++)
        ck_assert_int_eq(next[i], LINES_EACH);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("log");
    TCase *tests = scratch_case(suite, "log");
    tcase_add_test(tests, lines_are_filtered_decorated_and_padded);
    tcase_add_test(tests, every_decorator);
    tcase_add_test(tests, text_stays_text_and_bounded);
    tcase_add_test(tests, numbers_have_a_decimal_point);
    tcase_add_test(tests, file_names_expand);
    tcase_add_test(tests, earlier_logs_are_kept);
    tcase_add_test(tests, rotation_keeps_the_last_lines);
    tcase_add_test(tests, only_a_regular_file_is_renamed_or_replaced);
    tcase_add_test(tests, a_full_disk_drops_lines_and_then_recovers);
    tcase_add_test(tests, a_failed_change_keeps_the_log);
    tcase_add_test(tests, threads_and_descriptors_last_only_while_needed);
    tcase_add_test(tests, lines_appear_without_a_close);
    tcase_add_loop_test(tests, a_slow_reader_loses_whole_lines_and_is_told, 0, 2);
    tcase_add_test(tests, a_failing_output_raises_no_signal);
    tcase_add_loop_test(tests, exit_flushes_and_never_hangs, 0, 2);
    tcase_add_test(tests, outputs_change_while_threads_log);
    /* ThreadSanitizer, which skips this tag, also allows no new thread after a fork. */
    TCase *forking = scratch_case(suite, "fork");
    tcase_set_tags(forking, "signal threads_after_fork");
    tcase_add_test(forking, a_child_writes_only_its_own_lines);
    return suite;
}
