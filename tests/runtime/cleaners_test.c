/* lull_on_collect and lull_clean_now. The atomics are sequentially consistent. */
#include "tests/harness/product.h"

enum { COUNT = 1000, BYTES = 48 };

static atomic_int runs[COUNT], all_runs;

static void count_run(void *counter)
{
    (*(atomic_int *)counter)++;
    all_runs++;
}

static crowd crowd_with(void (*clean)(void *))
{
    crowd members = crowd_new(COUNT, BYTES);
    for (size_t i = 0; i < COUNT; i++)
        ck_assert_int_eq(lull_on_collect(crowd_member(&members, i), clean, &runs[i]), 0);
    return members;
}

static void expect_runs_only_for_the_dropped(const crowd *members)
{
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT; i++)
        wrong += runs[i] > (crowd_member(members, i) ? 0 : 1);
    ck_assert_uint_eq(wrong, 0);
}

TEST_UNDER_ALL(a_cleaner_runs_once_after_its_object_dies_young_or_old)
{
    start_heap(_i, SMALL_HEAP "-XX:MaxTenuringThreshold=0 %s", concurrent_collect(_i));
    crowd members = crowd_with(count_run);
    crowd_thin(&members, 2);
    empty_eden(1);
    await_count(&all_runs, COUNT / 2 - STRAYS);
    expect_runs_only_for_the_dropped(&members);
    empty_eden(1);
    crowd_thin(&members, 10);
    shake_heap();
    await_count(&all_runs, COUNT / 10 * 9 - STRAYS);
    shake_heap();
    stop_heap();
    expect_between(all_runs, COUNT / 10 * 9 - STRAYS, COUNT / 10 * 9);
    for (size_t i = 0; i < COUNT; i++)
        ck_assert_int_le(runs[i], i % 10 != 0);
}

TEST_UNDER_ALL(clean_now_runs_all_of_a_moved_object_s_cleaners_and_no_others)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    crowd members = crowd_with(count_run);
    lull_on_collect(crowd_member(&members, 1), count_run, &runs[1]);
    shake_heap();
    for (int again = 0; again < 2; again++)
        for (size_t i = 1; i < COUNT; i += 2)
            lull_clean_now(crowd_member(&members, i));
    ck_assert_int_eq(all_runs, COUNT / 2 + 1);
    crowd_thin(&members, 2);
    shake_heap();
    stop_heap();
    for (size_t i = 0; i < COUNT; i++)
        ck_assert_int_eq(runs[i], i == 1 ? 2 : i % 2);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int entered;

static void lock_and_allocate(void *counter)
{
    entered++;
    pthread_mutex_lock(&mutex); /* undeclared, as in a library */
    pthread_mutex_unlock(&mutex);
    if (list_intact(list_new(100), 100))
        count_run(counter);
}

SIGNAL_TEST_UNDER_ALL(a_cleaner_may_wait_for_a_thread_that_collects)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    pthread_mutex_lock(&mutex);
    crowd members = crowd_with(lock_and_allocate);
    crowd_thin(&members, COUNT);
    shake_heap();
    await_count(&entered, 1);
    shake_heap();
    ck_assert_int_eq(all_runs, 0);
    pthread_mutex_unlock(&mutex);
    await_count(&all_runs, COUNT - 1 - STRAYS);
    expect_runs_only_for_the_dropped(&members);
}

TEST_ONCE(bad_arguments_are_refused)
{
    start_heap(G1, SMALL_HEAP);
    cell *object = cell_new(1, NULL);
    ck_assert_int_eq(lull_on_collect(object, count_run, object), -1);
    ck_assert_int_eq(errno, EINVAL);
    expect_text(lull_last_error(), "`native` outside the heap");
    ck_assert_int_eq(lull_on_collect(runs, count_run, NULL), -1);
    expect_text(lull_last_error(), "needs an object in the heap");
    ck_assert_int_eq(lull_on_collect(&object->value, count_run, NULL), -1);
    expect_text(lull_last_error(), "needs the start of an object");
    ck_assert_int_eq(lull_on_collect(object, NULL, NULL), -1);
    expect_text(lull_last_error(), "needs a function");
    lull_clean_now(NULL);
    lull_clean_now(object);
    ck_assert_int_eq(all_runs, 0);
}

TEST_ONCE(shutdown_runs_no_cleaner_and_lull_can_start_again)
{
    start_heap(G1, SMALL_HEAP);
    crowd_with(count_run);
    stop_heap();
    ck_assert_int_eq(all_runs, 0);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 0);
    start_heap(CMS, SMALL_HEAP);
    crowd members = crowd_with(count_run);
    crowd_thin(&members, COUNT);
    shake_heap();
    await_count(&all_runs, COUNT - 1 - STRAYS);
    expect_runs_only_for_the_dropped(&members);
}

Suite *test_suite(void)
{
    return registered_suite("cleaners");
}
