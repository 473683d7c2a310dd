/* Attaching, detaching, creating and joining threads. */
#include "tests/harness/product.h"

static atomic_int ready, released;

static void run_plain_thread(void *(*start)(void *), void *argument)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, start, argument), 0);
    join(thread);
}

static void *attach_and_detach(void *argument)
{
    ck_assert_uint_eq(lull_stats_get().threads, 1);
    lull_safepoint();
    for (int round = 0; round < 2; round++) {
        ck_assert_int_eq(lull_thread_attach("visitor"), 0);
        ck_assert_int_eq(lull_thread_attach(NULL), 0);
        ck_assert_uint_eq(lull_stats_get().threads, 2);
        cell *list = list_new(100);
        shake_heap();
        ck_assert(list_intact(list, 100));
        lull_thread_detach();
        ck_assert_uint_eq(lull_stats_get().threads, 2);
        lull_thread_detach();
        ck_assert_uint_eq(lull_stats_get().threads, 1);
        lull_thread_detach();
    }
    return argument;
}

TEST_UNDER_ALL(attaching_twice_takes_two_detaches_and_a_third_is_harmless)
{
    start_heap(_i, SMALL_HEAP);
    run_plain_thread(attach_and_detach, NULL);
}

enum { ALLOCATION, LARGE_ALLOCATION, HANDLE_GET, HANDLE_NEW, FIRST_CALLS };

static lull_handle *shared;

static void *attach_by_first_call(void *argument)
{
    int call = *(int *)argument;
    if (call == ALLOCATION)
        LULL_NEW(cell);
    else if (call == LARGE_ALLOCATION)
        lull_array_new(100000);
    else if (call == HANDLE_GET)
        lull_handle_get(shared);
    else
        lull_handle_new(NULL);
    ck_assert_uint_eq(lull_stats_get().threads, 2);
    if (call % 2)
        pthread_exit(NULL);
    return NULL;
}

TEST_UNDER_ALL(the_first_call_attaches_and_exit_detaches)
{
    start_heap(_i, SMALL_HEAP);
    shared = lull_handle_new(list_new(10));
    for (int call = 0; call < FIRST_CALLS; call++) {
        run_plain_thread(attach_by_first_call, &call);
        ck_assert_uint_eq(lull_stats_get().threads, 1);
        empty_eden(1);
    }
    ck_assert(list_intact(lull_handle_get(shared), 10));
}

static void *sleep_detached(void *pinned)
{
    lull_thread_detach();
    ready = 1;
    size_t faults = 0;
    while (!released)
        faults += usleep(500) != 0 || !stamped_intact(pinned, 100, 7);
    ck_assert_uint_eq(faults, 0);
    return NULL;
}

TEST_UNDER_ALL(a_detached_thread_is_never_stopped)
{
    start_heap(_i, SMALL_HEAP);
    pthread_t thread = spawn(sleep_detached, lull_handle_get(lull_pin(stamped_new(100, 7))));
    await_count(&ready, 1);
    shake_heap();
    released = 1;
    join(thread);
}

static void *extend_list(void *list)
{
    cell *longer = cell_new(((cell *)list)->value + 1, list);
    ready++;
    if (longer->value % 2)
        pthread_exit(longer);
    return longer;
}

TEST_UNDER_ALL(arguments_and_results_survive_the_handover)
{
    enum { THREADS = 30 };
    pthread_t threads[THREADS];
    start_heap(_i, "-Xmx32m -Xmn1m");
    for (size_t i = 0; i < THREADS; i++) {
        ck_assert_int_eq(lull_thread_create(&threads[i], NULL, extend_list, list_new(i + 1)), 0);
        scrub_stack();
        lull_collect();
    }
    await_count(&ready, THREADS);
    while (lull_stats_get().threads > 1)
        nap();
    shake_heap();
    for (size_t i = 0; i < THREADS; i++)
        ck_assert(list_intact(join(threads[i]), i + 2));
}

static void *return_large_object(void *argument)
{
    (void)argument;
    return lull_alloc_bytes(MIB);
}

TEST_UNDER_ALL(join_releases_the_argument_and_the_result)
{
    start_heap(_i, SMALL_HEAP);
    for (int i = 0; i < 50; i++) {
        ck_assert_ptr_nonnull(join(spawn(return_large_object, lull_alloc_bytes(MIB))));
        ck_assert_int_eq(lull_thread_join(spawn(return_large_object, NULL), NULL), 0);
    }
}

static void *measure_stack(void *bytes)
{
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, bytes);
    pthread_attr_destroy(&attributes);
    return NULL;
}

TEST_ONCE(xss_sizes_the_stack_unless_attributes_do)
{
    start_heap(G1, SMALL_HEAP "-Xss3m");
    size_t bytes = 0;
    join(spawn(measure_stack, &bytes));
    expect_between(bytes, 3 * MIB, 4 * MIB);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 20 * MIB);
    pthread_t thread;
    ck_assert_int_eq(lull_thread_create(&thread, &attributes, measure_stack, &bytes), 0);
    join(thread);
    expect_between(bytes, 20 * MIB, 21 * MIB);
}

static pthread_barrier_t everybody;

static void *keep_a_list_among_many(void *argument)
{
    cell *list = NULL;
    for (size_t length = 1; length <= 200; length++) {
        list = cell_new(length, list);
        make_garbage(KIB);
        if (length % 50 == 1)
            LULL_BLOCKING(pthread_barrier_wait, &everybody);
    }
    return list_intact(list, 200) ? argument : NULL;
}

TEST_UNDER_ALL(five_hundred_threads_share_a_small_heap)
{
    enum { THREADS = 500 };
    static pthread_t threads[THREADS];
    start_heap(_i, "-Xmx64m -Xss256k" VERIFY_AFTER_ONLY);
    pthread_barrier_init(&everybody, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = spawn(keep_a_list_among_many, &threads[i]);
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_ptr_eq(join(threads[i]), &threads[i]);
    ck_assert_uint_gt(lull_stats_get().young_pauses, 0);
    ck_assert_uint_eq(lull_stats_get().threads, 1);
}

static void *allocate_briefly(void *argument)
{
    (void)argument;
    return list_new(500);
}

static bool run_a_short_thread(int thread)
{
    (void)thread;
    return list_intact(join(spawn(allocate_briefly, NULL)), 500);
}

TEST_UNDER_ALL(threads_come_and_go_during_pauses)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    step_through_collections(3, 5, run_a_short_thread);
    ck_assert_uint_eq(lull_stats_get().threads, 1);
}

Suite *test_suite(void)
{
    return registered_suite("threads");
}
