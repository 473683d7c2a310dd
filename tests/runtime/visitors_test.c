/* Calls from a thread that is not attached, while another starts and stops lull. */
#include "tests/harness/product.h"

#include <sys/wait.h>

enum { ROUNDS = 60, HEAP_BYTES = 8 << 20 };
#define HEAP "-Xmx8m"

static atomic_int calls, wrong, delays, done, entered, released;
static void *_Atomic pinned; /* an object of the present heap, or of an earlier one */
static char folder[] = P_tmpdir "/lull-XXXXXX";

static pthread_t start_plain(void *(*start)(void *), void *argument)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, start, argument), 0);
    return thread;
}

static bool is_stopped_error(void)
{
    return strstr(lull_last_error(), "lull is not running") != NULL;
}

static bool read_stats(void)
{
    lull_stats stats = lull_stats_get();
    return stats.max_bytes ? stats.max_bytes == HEAP_BYTES && stats.threads <= 1 : !stats.nodes;
}

static bool read_figures(void)
{
    return lull_node_stats_get(0).max_bytes <= HEAP_BYTES && lull_delay_quantile_ns(LULL_DELAY_PAUSE, 1) == 0 &&
           lull_delays_within(LULL_DELAY_STALL, UINT64_MAX) == 0 && lull_pressure(LULL_SHORTAGE_HEAP) == 0;
}

static bool locate(void)
{
    lull_space space = lull_space_of(pinned);
    return (space == LULL_SPACE_NONE || space == LULL_SPACE_EDEN) && lull_node_of(pinned) >= -1;
}

static bool hash(void)
{
    lull_clean_now(&calls);
    uint64_t first = lull_identity_hash(&calls);
    return lull_identity_hash(&calls) == first;
}

static bool writes(int (*write_text)(FILE *), const char *last_words)
{
    char *text = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&text, &length);
    int status = write_text(to);
    fclose(to);
    bool right = status == 0 ? strstr(text, last_words) != NULL : !length && is_stopped_error();
    free(text);
    return right;
}

static bool write_metrics(void)
{
    return writes(lull_metrics_write, "\nlull_node_remote_steals_total{");
}

static bool write_histogram(void)
{
    return writes(lull_histogram_write, "\nTotal ");
}

static bool dump(void)
{
    char path[sizeof folder + 8];
    stpcpy(stpcpy(path, folder), "/dump");
    return lull_heap_dump(path) == 0 ? unlink(path) == 0 : is_stopped_error();
}

static void ignore(const lull_event *event, void *context)
{
    (void)event, (void)context;
}

static bool add_and_remove_a_listener(void)
{
    lull_listener *listener = lull_listener_add(ignore, NULL);
    if (!listener)
        return is_stopped_error();
    return lull_listener_remove(listener) == 0 || strstr(lull_last_error(), "shut down");
}

static bool collect(void)
{
    lull_collect();
    return lull_stats_get().threads <= 1;
}

static bool remove_roots(void)
{
    lull_roots_remove(&calls);
    return lull_stats_get().threads <= 1;
}

static bool steer(void)
{
    return (lull_on_shortage(NULL, NULL) == 0 || is_stopped_error()) &&
           (lull_set_option("-XX:MaxGCPauseMillis=5") == 0 || is_stopped_error());
}

static void *return_argument(void *argument)
{
    return argument;
}

static bool join_a_thread(void)
{
    pthread_t thread;
    void *result = NULL;
    return pthread_create(&thread, NULL, return_argument, &calls) == 0 && lull_thread_join(thread, &result) == 0 &&
           result == &calls;
}

/* Those that copy the process come last. */
static bool (*const visits[])(void) = {read_stats,   read_figures,    locate,
                                       hash,         write_metrics,   collect,
                                       steer,        join_a_thread,   add_and_remove_a_listener,
                                       remove_roots, write_histogram, dump};
enum { COPYING_VISITS = 2 };

static void *keep_visiting(void *which)
{
    for (; !done; calls++)
        wrong += !visits[(size_t)which]();
    return NULL;
}

/* Holds the visitor wherever it is, for longer than a shutdown takes. */
static void delay(int signal)
{
    (void)signal;
    int saved = errno;
    delays++;
    nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
    errno = saved;
}

static void race_with_shutdowns(size_t which)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = delay, .sa_flags = SA_RESTART}, NULL);
    capture(STDERR_FILENO);
    pthread_t visitor = start_plain(keep_visiting, (void *)which);
    int left_running = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        ck_assert_int_eq(lull_init(HEAP), 0);
        pinned = lull_handle_get(lull_pin(cell_new(1, NULL)));
        await_count(&calls, calls + 2);
        pthread_kill(visitor, SIGUSR1);
        await_count(&delays, round);
        lull_shutdown();
        left_running += lull_stats_get().max_bytes != 0;
    }
    done = 1;
    pthread_join(visitor, NULL);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(left_running, 0);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}

REGISTERED_TEST(a_call_works_or_fails_during_a_shutdown, 0, LENGTH_OF(visits) - COPYING_VISITS, true)
{
    race_with_shutdowns((size_t)_i);
}

REGISTERED_TEST(so_does_one_that_copies_the_process, LENGTH_OF(visits) - COPYING_VISITS, LENGTH_OF(visits), true)
{
    ck_assert_ptr_nonnull(mkdtemp(folder));
    race_with_shutdowns((size_t)_i);
    ck_assert_int_eq(rmdir(folder), 0);
}

static void *hash_pinned(void *expected)
{
    return lull_identity_hash(pinned) == *(uint64_t *)expected && lull_stats_get().threads == 1 ? expected : NULL;
}

TEST_ONCE(a_hash_leaves_its_caller_unattached)
{
    start_heap(G1, SMALL_HEAP);
    pinned = lull_handle_get(lull_pin(cell_new(1, NULL)));
    uint64_t expected = lull_identity_hash(pinned);
    ck_assert_ptr_eq(join(start_plain(hash_pinned, &expected)), &expected);
}

TEST_ONCE(a_handle_that_the_shutdown_has_freed_may_be_freed)
{
    start_heap(G1, SMALL_HEAP);
    lull_handle *handle = lull_handle_new(NULL);
    stop_heap();
    lull_handle_free(handle);
    ck_assert_uint_eq(lull_stats_get().threads, 0);
}

static ssize_t write_when_released(void *total, const char *bytes, size_t count)
{
    (void)bytes;
    entered = 1;
    await_count(&released, 1);
    *(size_t *)total += count;
    return (ssize_t)count;
}

static void *write_metrics_slowly(void *total)
{
    FILE *to = fopencookie(total, "w", (cookie_io_functions_t){.write = write_when_released});
    setvbuf(to, NULL, _IONBF, 0);
    int status = lull_metrics_write(to);
    fclose(to);
    return status == 0 ? total : NULL;
}

TEST_ONCE(a_shutdown_does_not_wait_for_a_slow_stream)
{
    size_t total = 0;
    start_heap(G1, SMALL_HEAP);
    pthread_t writer = start_plain(write_metrics_slowly, &total);
    await_count(&entered, 1);
    stop_heap();
    ck_assert_uint_eq(lull_stats_get().max_bytes, 0);
    released = 1;
    ck_assert_ptr_eq(join(writer), &total);
    ck_assert_uint_gt(total, 4 * KIB);
}

static void *visit_until_cancelled(void *which)
{
    for (;; calls++) {
        visits[(size_t)which]();
        pthread_testcancel();
    }
    return NULL;
}

TEST_EACH(a_cancelled_visitor_keeps_no_shutdown_waiting, LENGTH_OF(visits) - COPYING_VISITS)
{
    ck_assert_int_eq(lull_init(HEAP), 0);
    for (int round = 0; round < 5; round++) {
        pthread_t visitor = start_plain(visit_until_cancelled, (void *)(size_t)_i);
        await_count(&calls, calls + 2);
        pthread_cancel(visitor);
        ck_assert_ptr_eq(join(visitor), PTHREAD_CANCELED);
    }
    lull_shutdown();
    ck_assert_uint_eq(lull_stats_get().max_bytes, 0);
}

TEST_ONCE(the_child_of_a_fork_awaits_no_visitor)
{
    ck_assert_int_eq(lull_init(HEAP), 0);
    pthread_t visitor = start_plain(keep_visiting, NULL);
    for (int round = 0; round < 20; round++) {
        await_count(&calls, calls + 2);
        pid_t child = fork();
        if (!child) {
            alarm(20);
            lull_shutdown();
            _exit(lull_stats_get().max_bytes != 0);
        }
        int status = -1;
        LULL_BLOCKING(waitpid, child, &status, 0);
        ck_assert_int_eq(status, 0);
    }
    done = 1;
    join(visitor);
}

TEST_ONCE(a_removed_listener_is_not_mistaken_for_a_later_one)
{
    ck_assert_int_eq(lull_init(HEAP), 0);
    lull_listener *earlier = lull_listener_add(ignore, NULL);
    lull_shutdown();
    ck_assert_int_eq(lull_init(HEAP), 0);
    lull_listener *later = lull_listener_add(ignore, NULL);
    ck_assert_int_eq(lull_listener_remove(earlier), -1);
    ck_assert_int_eq(lull_listener_remove(later), 0);
}

/* Stays in its callback until well after the shutdown has begun, and then uses lull. */
static void outlast(const lull_event *event, void *context)
{
    (void)event, (void)context;
    if (entered++)
        return;
    for (lull_listener *other; (other = lull_listener_add(ignore, NULL)); nap())
        lull_listener_remove(other);
    released = 1;
    usleep(50000);
    calls = list_intact(list_new(10), 10);
}

static void *remove_after_release(void *listener)
{
    await_count(&released, 1);
    return lull_listener_remove(listener) == -1 && calls == 1 ? listener : NULL;
}

TEST_ONCE(a_removal_that_loses_to_the_shutdown_still_awaits_the_callback)
{
    ck_assert_int_eq(lull_init(HEAP), 0);
    lull_listener *listener = lull_listener_add(outlast, NULL);
    pthread_t remover = start_plain(remove_after_release, listener);
    lull_collect();
    await_count(&entered, 1);
    lull_shutdown();
    ck_assert_ptr_eq(join(remover), listener);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 0);
}

static void *remove_at_once(void *listener)
{
    done = 1;
    lull_listener_remove(listener);
    return NULL;
}

TEST_ONCE(a_shutdown_awaits_a_listener_that_another_thread_is_removing)
{
    ck_assert_int_eq(lull_init(HEAP), 0);
    lull_listener *listener = lull_listener_add(outlast, NULL);
    lull_collect();
    await_count(&entered, 1);
    pthread_t remover = start_plain(remove_at_once, listener);
    await_count(&done, 1);
    lull_nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    lull_shutdown();
    ck_assert_int_eq(calls, 1);
    join(remover);
}

Suite *test_suite(void)
{
    return registered_suite("visitors");
}
