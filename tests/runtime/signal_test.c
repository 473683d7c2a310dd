/* Threads that neither poll nor declare their blocking, and so are stopped by the signal. */
#include "tests/harness/product.h"

/* libc's own, which lull does not see. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __sigaction(int number, const struct sigaction *action, struct sigaction *before);
ssize_t __read(int descriptor, void *bytes, size_t count);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static atomic_int ready, released;
static int wake_pipe[2];

static void spin(void)
{
    while (!released) {
    }
}

static void block_in_read(void)
{
    char byte;
    if (__read(wake_pipe[0], &byte, 1) != 0)
        abort(); /* the handler must let read restart */
}

static void spin_in_a_handler(int number)
{
    (void)number;
    ready = 1;
    spin();
}

static void *hold_a_list_without_polling(void *blocks)
{
    cell *list = list_new(100);
    errno = EDOM;
    ready = 1;
    (blocks ? block_in_read : spin)();
    return *(volatile int *)&errno == EDOM && list_intact(list, 100) ? &ready : NULL;
}

static void expect_stopped_by_signal(pthread_t thread)
{
    await_count(&ready, 1);
    shake_heap();
    ck_assert_uint_ge(lull_stats_get().signalled_stops, 1);
    released = 1;
    if (wake_pipe[1])
        close(wake_pipe[1]);
    ck_assert_ptr_nonnull(join(thread));
}

SIGNAL_TEST_UNDER_ALL(a_spinning_thread_is_stopped_and_keeps_errno)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    expect_stopped_by_signal(spawn(hold_a_list_without_polling, NULL));
}

SIGNAL_TEST_UNDER_ALL(an_undeclared_read_is_stopped_and_restarted)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    ck_assert_int_eq(pipe(wake_pipe), 0);
    expect_stopped_by_signal(spawn(hold_a_list_without_polling, &_i));
}

SIGNAL_TEST_UNDER_ALL(attaching_unblocks_the_signal)
{
    start_heap(_i, SMALL_HEAP);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread = spawn(hold_a_list_without_polling, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    expect_stopped_by_signal(thread);
}

SIGNAL_TEST_UNDER_ALL(stop_signal_chooses_the_signal)
{
    start_heap(_i, SMALL_HEAP "-XX:StopSignal=%d", SIGRTMIN + 1 + _i);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        struct sigaction action;
        __sigaction(number, NULL, &action);
        ck_assert_int_eq(action.sa_handler != SIG_DFL, number == SIGRTMIN + 1 + _i);
    }
    expect_stopped_by_signal(spawn(hold_a_list_without_polling, NULL));
}

__attribute__((noinline)) static bool list_outlives_a_handler(void)
{
    cell *volatile list = list_new(100);
    (void)raise(SIGUSR1);
    return list_intact(list, 100);
}

/* glibc keeps thread-locals at the top of a thread's stack. */
static void *hold_a_list_under_a_handler(void *is_within)
{
    static __thread char within[64 * KIB];
    static char apart[sizeof within];
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = is_within ? within : apart, .ss_size = sizeof within}, &before);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = spin_in_a_handler, .sa_flags = SA_ONSTACK}, NULL);
    bool intact = list_outlives_a_handler();
    sigaltstack(&before, NULL);
    return intact ? &ready : NULL;
}

static void *release_soon(void *argument)
{
    lull_thread_detach();
    usleep(100000);
    released = 1;
    return argument;
}

/* lull may stop the thread where it is, or wait until the handler returns. */
REGISTERED_TEST(a_thread_on_the_hosts_alternate_stack_keeps_its_objects, 0, 2 * COLLECTORS, true)
{
    start_heap(_i / 2, SMALL_HEAP "-XX:+StressGC");
    capture(STDERR_FILENO);
    pthread_t thread = spawn(hold_a_list_under_a_handler, _i % 2 ? &ready : NULL);
    await_count(&ready, 1);
    pthread_t releaser = spawn(release_soon, NULL);
    shake_heap();
    join(releaser);
    ck_assert_ptr_nonnull(join(thread));
}

static void *mask_the_signal(void *argument)
{
    lull_thread_attach("masked one");
    cell *list = list_new(100);
    uint64_t before = mask_all_signals();
    for (ready = 1; !released;)
        sched_yield();
    unmask_signals(before);
    return list_intact(list, 100) ? argument : NULL;
}

static void *collect(void *argument)
{
    lull_collect();
    return argument;
}

SIGNAL_TEST_UNDER_ALL(a_thread_that_masks_the_signal_is_named_and_the_others_carry_on)
{
    start_heap(_i, SMALL_HEAP);
    capture(STDERR_FILENO);
    pthread_t masked;
    ck_assert_int_eq(pthread_create(&masked, NULL, mask_the_signal, &ready), 0);
    await_count(&ready, 1);
    pthread_t collecting = spawn(collect, NULL);
    /* This thread is attached, so each nap ends only if the stop has been abandoned. */
    while (!after_match(captured(STDERR_FILENO), "warning: .*masked one"))
        nap();
    nap();
    ck_assert_uint_eq(lull_stats_get().pauses, 0);
    released = 1;
    ck_assert_ptr_nonnull(join(masked));
    join(collecting);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 1);
}

/* Work that outlasts the grace invites the signal just as the thread enters its wait. */
static bool work_then_wait(int thread)
{
    static __thread uint64_t random;
    for (volatile uint64_t work = random_below(&random, 200000); work > 0; work--) {
    }
    if (thread % 2)
        return lull_nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL) == 0;
    return LULL_BLOCKING(usleep, 20) == 0;
}

SIGNAL_TEST_UNDER_ALL(declared_waits_never_see_eintr)
{
    start_heap(_i, "-Xmx32m -Xmn1m");
    step_through_collections(4, 20, work_then_wait);
}

enum { THREADS = 2, BLOCK_BYTES = 30000, SLOTS = 64 };

static lull_handle *held[THREADS][2];

/* The pointers go from handles to the call, so that nothing but libc's registers holds them. */
static bool copy_and_compare(int thread)
{
    static void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    static int (*volatile compare)(const void *, const void *, size_t) = memcmp;
    lull_handle *source = held[thread][0], *target = held[thread][1];
    lull_handle_set(source, stamped_new(BLOCK_BYTES, (uint64_t)thread));
    lull_handle_set(target, lull_alloc_bytes(BLOCK_BYTES));
    scrub_stack();
    int differences = 0;
    for (size_t offset = 0; offset < 1000; offset++) {
        size_t bytes = BLOCK_BYTES >> offset % 5;
        copy(lull_handle_get(target), lull_handle_get(source), bytes);
        differences += compare(lull_handle_get(target), lull_handle_get(source), bytes) != 0;
    }
    return differences == 0 && stamped_intact(lull_handle_get(target), BLOCK_BYTES, (uint64_t)thread);
}

static void step_until_signalled(bool (*step)(int thread))
{
    while (lull_stats_get().signalled_stops < 30)
        step_through_collections(THREADS, 3, step);
}

SIGNAL_TEST_UNDER_ALL(threads_are_stopped_inside_memcpy_and_memcmp)
{
    start_heap(_i, SMALL_HEAP "-XX:+StressGC");
    for (int i = 0; i < 2 * THREADS; i++)
        held[i / 2][i % 2] = lull_handle_new(NULL);
    step_until_signalled(copy_and_compare);
}

/* Rotates cells through a young array and an old one. Nearly every instruction is part of a barrier. */
static bool store_without_polling(int thread)
{
    lull_array *arrays[] = {lull_array_new(SLOTS), lull_handle_get(held[thread][0])};
    for (size_t i = 0; i < 2 * SLOTS; i++)
        lull_array_set(arrays[i % 2], i / 2, cell_new(i, NULL));
    for (size_t i = 0; i < 2000 * SLOTS; i++) {
        lull_array *array = arrays[i >= 1900 * SLOTS];
        void *first = lull_array_get(array, i % SLOTS);
        lull_array_set(array, i % SLOTS, lull_array_get(array, (i + 1) % SLOTS));
        lull_array_set(array, (i + 1) % SLOTS, first);
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < 2 * SLOTS; i++)
        sum += ((cell *)lull_array_get(arrays[i % 2], i / 2))->value;
    return sum == SLOTS * (2 * SLOTS - 1);
}

SIGNAL_TEST_UNDER_ALL(the_signal_splits_no_barrier)
{
    start_heap(_i, SMALL_HEAP "-XX:+StressGC %s", concurrent_collect(_i));
    for (int i = 0; i < THREADS; i++)
        held[i][0] = lull_handle_new(lull_array_new(5000));
    step_until_signalled(store_without_polling);
}

static bool allocate_cells(int thread)
{
    return list_intact(list_new(1000 + (size_t)thread), 1000 + (size_t)thread);
}

/* With more threads than cores, some lose theirs in the middle of an allocation and miss the grace. */
SIGNAL_TEST_UNDER_ALL(the_signal_splits_no_allocation)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    start_heap(_i, SMALL_HEAP);
    step_through_collections(MOST_STEPPERS, 3, allocate_cells);
}

Suite *test_suite(void)
{
    return registered_suite("signal");
}
