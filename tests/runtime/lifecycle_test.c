/* Starting, stopping and controlling lull, and what it leaves of the host's process alone. */
#include "tests/harness/product.h"

#include <fcntl.h>

static size_t count_descriptors(bool only_inheritable)
{
    size_t count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        int flags = fcntl(descriptor, F_GETFD);
        count += flags >= 0 && !(only_inheritable && flags & FD_CLOEXEC);
    }
    return count;
}

static size_t count_handled_signals(void)
{
    size_t count = 0;
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        count += sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL;
    }
    return count;
}

static void *return_argument(void *argument)
{
    return argument;
}

/* A sanitizer starts a thread of its own along with the first other. A joined thread is listed a little longer. */
static size_t count_host_threads(void)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, return_argument, NULL), 0);
    pthread_join(thread, NULL);
    return count_process_threads();
}

static void await_threads_at_most(size_t count)
{
    while (count_process_threads() > count)
        usleep(1000);
}

static void use_heap(void)
{
    crowd members = crowd_new(1000, 100);
    shake_heap();
    crowd_check_and_drop(&members);
}

TEST_UNDER_ALL(init_follows_shutdown_under_another_collector)
{
    size_t threads = count_host_threads(), descriptors = count_descriptors(false);
    for (int round = 0; round < 3; round++) {
        start_heap((_i + round) % COLLECTORS, "-Xmx%dm -Xmn2m", 16 << round);
        lull_stats fresh = lull_stats_get();
        ck_assert_uint_eq(fresh.max_bytes, (16 * MIB) << round);
        ck_assert_uint_eq(fresh.pauses, 0);
        ck_assert_uint_eq(fresh.used_bytes, 0);
        ck_assert_uint_eq(fresh.threads, 1);
        lull_pin(cell_new(1, NULL)); /* shutdown frees what the program does not */
        use_heap();
        stop_heap();
        await_threads_at_most(threads);
        ck_assert_uint_eq(count_descriptors(false), descriptors);
    }
}

TEST_ONCE(no_options_give_g1_and_a_target_of_ten_milliseconds)
{
    capture(STDOUT_FILENO);
    setenv("LULL_OPTIONS", "-Xlog:gc", 1);
    ck_assert_int_eq(lull_init(NULL), 0);
    ck_assert_uint_eq(lull_stats_get().pause_target_ns, 10000000);
    expect_text(stop_heap(), "Using G1$");
}

TEST_UNDER_ALL(nothing_is_printed_unasked)
{
    capture(STDERR_FILENO);
    start_heap(_i, SMALL_HEAP);
    use_heap();
    ck_assert_str_eq(stop_heap(), "");
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}

TEST_ONCE(a_later_init_only_attaches_and_warns)
{
    ck_assert_int_eq(lull_init("-Xmx32m"), 0);
    cell *list = list_new(100);
    capture(STDERR_FILENO);
    ck_assert_int_eq(lull_init("-Xmx32m"), 0);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
    ck_assert_int_eq(lull_init("-Xmx64m"), 0);
    expect_text(captured(STDERR_FILENO), "warning: .*(Xmx|MaxHeapSize)");
    lull_shutdown();
    lull_shutdown();
    lull_collect();
    ck_assert_uint_eq(lull_stats_get().max_bytes, 32 * MIB);
    ck_assert(list_intact(list, 100));

    lull_shutdown();
    ck_assert_int_eq(lull_init("-Xmx64m"), 0);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 64 * MIB);
}

static const struct {
    const char *options, *cause;
} refusals[] = {
    {"-XX:+UseNoSuchGC", "UseNoSuchGC"},
    {"-Xmx64q", "-Xmx64q"},
    {"-XX:MaxGCPauseMillis=soon", "MaxGCPauseMillis"},
    {"-Xms64m -Xmx32m", "[Ii]nitial heap size"},
    {"-XX:+UseSerialGC -XX:+UseG1GC", "Multiple garbage collectors"},
    {"-Xmx32m -Xlog:gc:file=/dev/null/gc.log", "/dev/null/gc.log"},
};

TEST_EACH(a_failed_init_names_the_cause_and_leaves_nothing, LENGTH_OF(refusals))
{
    size_t threads = count_host_threads(), descriptors = count_descriptors(false), signals = count_handled_signals();
    ck_assert_int_eq(lull_init(refusals[_i].options), -1);
    expect_text(lull_last_error(), refusals[_i].cause);
    await_threads_at_most(threads);
    ck_assert_uint_eq(count_descriptors(false), descriptors);
    ck_assert_uint_eq(count_handled_signals(), signals);
    start_heap(G1, SMALL_HEAP);
    use_heap();
}

TEST_UNDER_ALL(the_operator_wins)
{
    setenv("LULL_OPTIONS", "-Xmx24m -XX:+UseSerialGC -Xlog:gc", 1);
    capture(STDERR_FILENO);
    start_heap(_i, SMALL_HEAP);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 24 * MIB);
    expect_text(stop_heap(), "Using Serial$");
}

static void *fail_to_set_an_option(void *argument)
{
    ck_assert_int_ne(lull_set_option("-XX:+Theirs"), 0);
    expect_text(lull_last_error(), "Theirs");
    return argument;
}

TEST_ONCE(each_thread_has_its_own_last_error)
{
    start_heap(G1, SMALL_HEAP);
    ck_assert_int_ne(lull_set_option("-XX:+Mine"), 0);
    join(spawn(fail_to_set_an_option, NULL));
    expect_text(lull_last_error(), "Mine");
}

TEST_UNDER(the_pause_target_changes_while_running, G1, PARALLEL_SERIAL_OLD)
{
    start_heap(_i, SMALL_HEAP);
    ck_assert_uint_eq(lull_stats_get().pause_target_ns, is_concurrent(_i) ? 10000000 : 0);
    ck_assert_int_eq(lull_set_option("-XX:MaxGCPauseMillis=0.5"), 0);
    ck_assert_uint_eq(lull_stats_get().pause_target_ns, 500000);
    ck_assert_int_ne(lull_set_option("-XX:MaxGCPauseMillis=soon"), 0);
    expect_text(lull_last_error(), "MaxGCPauseMillis");
    ck_assert_int_ne(lull_set_option("-Xmx64m"), 0);
    expect_text(lull_last_error(), "Xmx|MaxHeapSize");
    ck_assert_uint_eq(lull_stats_get().pause_target_ns, 500000);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 32 * MIB);
}

TEST_UNDER_ALL(the_log_changes_while_running)
{
    start_heap(_i, SMALL_HEAP);
    lull_collect();
    ck_assert_int_eq(lull_set_option("-Xlog:gc"), 0);
    lull_collect();
    const char *log = stop_heap();
    ck_assert_uint_eq(count_matches(log, "Pause Full"), 1);
    expect_text(log, "GC\\(1\\) Pause Full");
}

TEST_UNDER_ALL(the_log_goes_to_a_file_that_exec_closes)
{
    char folder[] = P_tmpdir "/lull-XXXXXX", path[sizeof folder + 16], text[4096] = "";
    ck_assert_ptr_nonnull(mkdtemp(folder));
    (void)snprintf(path, sizeof path, "%s/gc.log", folder);
    size_t inheritable = count_descriptors(true);
    start_heap(_i, SMALL_HEAP "-Xlog:gc:file=%s", path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    unlink(path);
    rmdir(folder);
    lull_collect();
    ck_assert_uint_eq(count_descriptors(true), inheritable);
    ck_assert_str_eq(stop_heap(), "");
    ck_assert_int_gt(read(file, text, sizeof text - 1), 0);
    expect_text(text, "Using ", "Pause Full \\(System.gc\\(\\)\\)");
}

TEST_UNDER_ALL(lull_shows_no_handler_and_its_threads_take_no_signal)
{
    size_t signals = count_handled_signals();
    start_heap(_i, SMALL_HEAP LOGGED);
    use_heap();
    ck_assert_uint_eq(count_handled_signals(), signals);

    /* A thread of lull's that did not block this signal would get it, and the process would end. */
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    use_heap();
    ck_assert_int_eq(sigtimedwait(&set, NULL, &(struct timespec){0}), SIGUSR1);
}

TEST_UNDER_ALL(pauses_and_calls_keep_errno)
{
    start_heap(_i, SMALL_HEAP LOGGED "%s", concurrent_collect(_i));
    errno = EDOM;
    lull_handle *handle = lull_handle_new(LULL_NEW_FIXED(cell));
    LULL_SET((cell *)lull_handle_get(handle), data, lull_alloc_bytes(MIB));
    shake_heap();
    lull_handle_free(handle);
    int seen = errno;
    ck_assert_int_eq(seen, EDOM);
}

Suite *test_suite(void)
{
    return registered_suite("lifecycle");
}
