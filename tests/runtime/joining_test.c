/* A joiner that is held up just after pthread_join, while a new thread gets the same identifier and ends. */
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

Suite *test_suite(void)
{
    return registered_suite("joining");
}
