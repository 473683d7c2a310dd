/* Declared waits: lull_call_blocking, LULL_BLOCKING and the wrappers of libc calls. */
#include "tests/harness/product.h"

#include <fcntl.h>

/* Every wait lasts until release_waiters, or for ever. All but the last are cancellation points. */
enum { READ, WRITE, POLL, EPOLL_WAIT, COND_WAIT, COND_TIMEDWAIT, JOIN, BY_MACRO, NANOSLEEP, MUTEX_LOCK, WAITS };

static int empty_pipe[2], full_pipe[2], epoll;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, held_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_t joined;
static atomic_int waiting, released, cleaned;

static bool wait_for_condition(const struct timespec *deadline)
{
    int error = lull_mutex_lock(&mutex);
    while (!released && !error)
        error = deadline ? lull_cond_timedwait(&condition, &mutex, deadline) : lull_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
    return !error;
}

static bool wait_in(intptr_t wait)
{
    char *bytes = lull_alloc_bytes(64);
    struct pollfd readable = {.fd = empty_pipe[0], .events = POLLIN};
    switch (wait) {
    case READ:
        return lull_read(empty_pipe[0], bytes, 1) == 1 && *bytes == 'x';
    case WRITE:
        return lull_write(full_pipe[1], bytes, 64) == 64;
    case POLL:
        return lull_poll(&readable, 1, -1) == 1 && readable.revents == POLLIN;
    case EPOLL_WAIT:
        return lull_epoll_wait(epoll, (void *)bytes, 1, -1) == 1 && ((struct epoll_event *)bytes)->data.u64 == 42;
    case COND_WAIT:
        return wait_for_condition(NULL);
    case COND_TIMEDWAIT:
        return wait_for_condition(&(struct timespec){.tv_sec = time(NULL) + 3600});
    case JOIN:
        return lull_thread_join(joined, NULL) == 0;
    case BY_MACRO:
        return LULL_BLOCKING(ppoll, &readable, 1, NULL, NULL) == 1;
    case NANOSLEEP:
        while (!released)
            if (lull_nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL) != 0)
                return false;
        return true;
    default:
        return lull_mutex_lock(&held_mutex) == 0 && pthread_mutex_unlock(&held_mutex) == 0;
    }
}

/* Allocating aborts unless the thread has left the blocking state. */
static void clean_up(void *list)
{
    cell *longer = cell_new(101, list);
    empty_eden(1);
    cleaned += list_intact(longer, 101);
}

static void *wait_holding_a_list(void *wait)
{
    cell *list = list_new(100);
    static __thread bool succeeded;
    pthread_cleanup_push(clean_up, list);
    waiting++;
    succeeded = wait_in((intptr_t)wait);
    pthread_cleanup_pop(1);
    return succeeded ? &waiting : NULL;
}

static void *await_release(void *argument)
{
    await_count(&released, 1);
    return argument;
}

static void prepare_waits(void)
{
    ck_assert(pipe(empty_pipe) == 0 && pipe(full_pipe) == 0);
    int capacity = fcntl(full_pipe[1], F_SETPIPE_SZ, 4096);
    ck_assert_int_eq(write(full_pipe[1], lull_alloc_bytes((size_t)capacity), (size_t)capacity), capacity);
    epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = 42};
    ck_assert_int_eq(epoll_ctl(epoll, EPOLL_CTL_ADD, empty_pipe[0], &event), 0);
    pthread_mutex_lock(&held_mutex);
    joined = spawn(await_release, NULL);
}

static void release_waiters(void)
{
    ck_assert_int_eq(write(empty_pipe[1], "xx", 2), 2);
    ck_assert_int_gt(read(full_pipe[0], lull_alloc_bytes(64 * KIB), 64 * KIB), 0);
    pthread_mutex_unlock(&held_mutex);
    lull_mutex_lock(&mutex);
    released = 1;
    pthread_cond_broadcast(&condition);
    pthread_mutex_unlock(&mutex);
}

TEST_UNDER_ALL(declared_waits_outlast_pauses_and_keep_their_objects)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    prepare_waits();
    pthread_t threads[WAITS];
    for (intptr_t wait = 0; wait < WAITS; wait++)
        threads[wait] = spawn(wait_holding_a_list, (void *)wait);
    await_count(&waiting, WAITS);
    shake_heap();
    shake_heap();
    release_waiters();
    for (int wait = 0; wait < WAITS; wait++)
        ck_assert_msg(join(threads[wait]), "wait %d failed", wait);
    ck_assert_int_eq(cleaned, WAITS);
}

TEST_UNDER_ALL(cancellation_leaves_the_blocking_state_and_detaches)
{
    start_heap(_i, SMALL_HEAP);
    prepare_waits();
    for (intptr_t wait = 0; wait < MUTEX_LOCK; wait++) {
        pthread_t thread = spawn(wait_holding_a_list, (void *)wait);
        await_count(&waiting, (int)wait + 1);
        empty_eden(1);
        pthread_cancel(thread);
        empty_eden(1);
        ck_assert_ptr_eq(join(thread), PTHREAD_CANCELED);
        ck_assert_int_eq(cleaned, wait + 1);
        ck_assert_uint_eq(lull_stats_get().threads, 2);
        /* A cancelled condition wait ends with the mutex held. */
        pthread_mutex_init(&mutex, NULL);
    }
}

static void *pause_with_cancellation_pending(void *argument)
{
    pthread_cancel(pthread_self());
    shake_heap();
    cleaned = lull_mutex_lock(&mutex) == 0;
    pthread_testcancel();
    return argument;
}

TEST_UNDER_ALL(pauses_and_locks_are_no_cancellation_points)
{
    start_heap(_i, SMALL_HEAP LOGGED "%s", concurrent_collect(_i));
    ck_assert_ptr_eq(join(spawn(pause_with_cancellation_pending, NULL)), PTHREAD_CANCELED);
    ck_assert_int_eq(cleaned, 1);
}

TEST_ONCE(wrappers_fail_and_time_out_as_libc_does)
{
    start_heap(G1, SMALL_HEAP);
    char byte = 0;
    ck_assert(lull_read(-1, &byte, 1) == -1 && errno == EBADF);
    ck_assert(lull_nanosleep(&(struct timespec){.tv_nsec = -1}, NULL) == -1 && errno == EINVAL);
    ck_assert(lull_write(-1, &byte, 1) == -1 && errno == EBADF);
    ck_assert(lull_epoll_wait(STDOUT_FILENO, &(struct epoll_event){0}, 1, 0) == -1 && errno == EINVAL);
    ck_assert(LULL_BLOCKING(close, -1) == -1 && errno == EBADF);
    ck_assert_int_eq(lull_poll(NULL, 0, 1), 0);
    ck_assert_int_eq(lull_mutex_lock(&mutex), 0);
    ck_assert_int_eq(lull_cond_timedwait(&condition, &mutex, &(struct timespec){0}), ETIMEDOUT);
    ck_assert_int_eq(pthread_mutex_trylock(&mutex), EBUSY);
    ck_assert_int_eq(lull_thread_join(pthread_self(), NULL), EDEADLK);
}

static long weigh(char first, int second, long third, const long *fourth, unsigned fifth, long sixth)
{
    return first + 10L * second + 100 * third + 1000 * *fourth + 10000L * fifth + 100000 * sixth;
}

TEST_ONCE(the_macro_passes_up_to_six_arguments_once)
{
    start_heap(G1, SMALL_HEAP);
    long fourth = 4;
    char first = 1;
    ck_assert_int_eq(LULL_BLOCKING(weigh, first++, 2, 3, &fourth, 5, -6), 54321 - 600000);
    ck_assert_int_eq(first, 2);
    ck_assert_int_eq(LULL_BLOCKING(getpid), getpid());
    ck_assert_str_eq(LULL_BLOCKING(strchr, lull_strdup("key=value"), '='), "=value");
}

/* A pause that waited for this would never end, and a signal would stay pending. */
static void *spin_on_plain_bytes(void *interior)
{
    uintptr_t hidden = hide(interior);
    scrub_stack();
    uint64_t before = mask_all_signals();
    waiting++;
    while (!released)
        sched_yield();
    bool was_signalled = a_real_time_signal_is_pending();
    unmask_signals(before);
    errno = ERANGE;
    return !was_signalled && stamped_intact((char *)UNHIDE(hidden) - 50, 100, 7) ? &waiting : NULL;
}

static void *spin_on_the_sixth(int first, int second, int third, int fourth, int fifth, void *interior)
{
    return first + second + third + fourth + fifth == 0 ? spin_on_plain_bytes(interior) : NULL;
}

static void *block_with_a_new_object(void *by_macro)
{
    char *interior = (char *)stamped_new(100, 7) + 50;
    void *result = by_macro ? LULL_BLOCKING(spin_on_the_sixth, 0, 0, 0, 0, 0, interior)
                            : lull_call_blocking(spin_on_plain_bytes, interior);
    return errno == ERANGE ? result : NULL;
}

TEST_UNDER_ALL(a_blocking_call_runs_through_pauses_with_its_arguments_pinned)
{
    start_heap(_i, SMALL_HEAP "-XX:+StressGC");
    pthread_t by_call = spawn(block_with_a_new_object, NULL), by_macro = spawn(block_with_a_new_object, &_i);
    await_count(&waiting, 2);
    shake_heap();
    released = 1;
    ck_assert_ptr_nonnull(join(by_call));
    ck_assert_ptr_nonnull(join(by_macro));
}

static void *call_back(void *depth);

static void *descend(void *depth)
{
    size_t length = 10 + (size_t)depth;
    cell *list = list_new(length);
    void *result = depth ? lull_call_blocking(call_back, (void *)((size_t)depth - 1)) : &waiting;
    shake_heap();
    return list_intact(list, length) ? result : NULL;
}

static void *call_back(void *depth)
{
    return lull_call_managed(descend, depth);
}

TEST_UNDER_ALL(managed_and_blocking_calls_nest)
{
    start_heap(_i, SMALL_HEAP);
    ck_assert_ptr_eq(lull_call_managed(descend, (void *)3), &waiting);
}

static void *allocate(void *bytes)
{
    return lull_alloc_bytes((size_t)bytes);
}

static void allocate_while_blocking(int large)
{
    start_heap(G1, SMALL_HEAP);
    list_new(10); /* so that the thread has a buffer */
    lull_call_blocking(allocate, (void *)(large ? MIB : 8));
}

TEST_EACH(allocating_in_a_blocking_call_aborts, 2)
{
    expect_abort(allocate_while_blocking, _i, "fatal: .*blocking call");
}

Suite *test_suite(void)
{
    return registered_suite("blocking");
}
