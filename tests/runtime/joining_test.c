/* A joiner that is held up just after pthread_join, while other threads go on. */
#include "tests/harness/product.h"

#include <dlfcn.h>

static void (*after_join)(void);
static pthread_t successor;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
int pthread_join(pthread_t thread, void **result)
{
    int (*real)(pthread_t, void **);
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_join");
    int failure = real(thread, result);
    void (*delay)(void) = after_join;
    after_join = NULL;
    if (delay)
        delay();
    return failure;
}

static void *return_argument(void *argument)
{
    return argument;
}

static void *return_megabyte(void *unused)
{
    (void)unused;
    return stamped_new(MIB, 1);
}

static void *run_successor(void *unused)
{
    successor = spawn(return_megabyte, NULL);
    while (lull_stats_get().threads > 1)
        nap();
    return unused;
}

static void run_successor_from_join(void)
{
    lull_call_managed(run_successor, NULL);
}

/* Tagged, because ThreadSanitizer must see each join itself. */
REGISTERED_TEST(a_late_joiner_leaves_the_result_of_the_next_thread_with_that_identifier, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    pthread_t first = spawn(return_argument, NULL);
    after_join = run_successor_from_join;
    join(first);
    ck_assert(pthread_equal(first, successor));
    scrub_stack();
    lull_collect();
    ck_assert_uint_ge(lull_stats_get().live_bytes, MIB);
    ck_assert(stamped_intact(join(successor), MIB, 1));
}

static pthread_t others;
static atomic_int others_turn;

static void *join_a_successor_and_collect(void *unused)
{
    await_count(&others_turn, 1);
    successor = spawn(return_argument, NULL);
    join(successor);
    lull_collect();
    ck_assert_uint_ge(lull_stats_get().live_bytes, MIB);
    return unused;
}

static void let_others_run(void)
{
    others_turn = 1;
    pthread_join(others, NULL);
}

REGISTERED_TEST(the_joiner_of_the_next_thread_leaves_the_result_of_a_late_unattached_one, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    others = spawn(join_a_successor_and_collect, NULL);
    pthread_t first = spawn(return_megabyte, NULL);
    lull_thread_detach();
    after_join = let_others_run;
    void *result = join(first);
    ck_assert(pthread_equal(first, successor));
    ck_assert(stamped_intact(result, MIB, 1));
}

static void ignore_event(const lull_event *event, void *context)
{
    (void)event, (void)context;
}

static void start_stop_and_start(void)
{
    ck_assert_int_eq(lull_init(NULL), 0);
    lull_shutdown();
    ck_assert_int_eq(lull_init(NULL), 0);
    lull_thread_detach();
}

REGISTERED_TEST(a_shutdown_frees_nothing_under_another_that_is_half_way, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    lull_collect();
    ck_assert_ptr_nonnull(lull_listener_add(ignore_event, NULL));
    after_join = start_stop_and_start;
    lull_shutdown();
    ck_assert_uint_eq(lull_stats_get().full_pauses, 1);
    lull_shutdown();
    ck_assert_uint_eq(lull_stats_get().max_bytes, 0);
}

Suite *test_suite(void)
{
    return registered_suite("joining");
}
