/* The options that find a program's mistakes: the verifier and StressGC. */
#include "tests/harness/product.h"

typedef struct account {
    uint64_t balance, limit;
    LULL_REF(cell) history;
} account;
LULL_TYPE(account, history);

static void bypass_the_barrier(int collector)
{
    start_heap(collector, SMALL_HEAP);
    account *old = LULL_NEW_FIXED(account);
    cell *young = list_new(1);
    memcpy(&old->history, &young, sizeof young);
    empty_eden(1);
    lull_keep_alive(old);
}

TEST_UNDER_ALL(a_store_that_bypassed_the_barrier_is_named)
{
    expect_abort(bypass_the_barrier, _i, "fatal: .*account");
    expect_text(captured(STDERR_FILENO), "offset 16");
    expect_text(captured(STDERR_FILENO), "barrier|LULL_SET");
}

static const char *const moments[] = {"Before", "During", "After"};

/* No pause traces the holder but the verifier's: it is old, and the pause is young or follows the store's marking. */
static void store_an_interior_pointer(int moment)
{
    start_heap(G1, SMALL_HEAP UNVERIFIED "-XX:+Verify%sGC -XX:+ExplicitGCInvokesConcurrent", moments[moment]);
    account *old = LULL_NEW_FIXED(account);
    char *bytes = lull_alloc_bytes(100000);
    LULL_SET(old, history, (cell *)(bytes + 64));
    if (moment == 1)
        lull_collect();
    else
        empty_eden(1);
    lull_keep_alive(old);
    lull_keep_alive(bytes);
}

TEST_EACH(each_verify_option_checks_the_heap, LENGTH_OF(moments))
{
    expect_abort(store_an_interior_pointer, _i, "fatal: .*account");
}

enum { COUNT = 100, BYTES = 64 };

/* Keeps pointers in a global, as a program must not, and counts those that still work a little later. */
static size_t count_working_globals(const crowd *members)
{
    static void *volatile globals[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        globals[i] = members ? crowd_member(members, i) : stamped_new(BYTES, i);
    scrub_stack();
    make_garbage(4 * MIB);
    size_t working = 0;
    for (size_t i = 0; i < COUNT; i++)
        working += stamped_intact(globals[i], BYTES, i);
    return working;
}

TEST_UNDER_ALL(without_stress_a_forgotten_root_goes_unnoticed)
{
    start_heap(_i, "-Xmx64m -Xmn16m");
    ck_assert_uint_eq(count_working_globals(NULL), COUNT);
}

TEST_UNDER_ALL(stress_makes_a_forgotten_root_fail)
{
    start_heap(_i, "-Xmx64m -Xmn16m -XX:+StressGC");
    ck_assert_uint_le(count_working_globals(NULL), STRAYS);

    /* So does a raw pointer to an object that is alive and old. */
    crowd members = crowd_new(COUNT, BYTES);
    lull_collect();
    ck_assert_uint_le(count_working_globals(&members), STRAYS);
    crowd_check_and_drop(&members);
}

static uint64_t collections(void)
{
    lull_stats now = lull_stats_get();
    return now.young_pauses + now.mixed_pauses + now.full_pauses;
}

TEST_UNDER_ALL(stress_collects_from_the_first_allocations)
{
    start_heap(_i, SMALL_HEAP "-XX:+StressGC");
    cell *list = list_new(10);
    ck_assert_uint_ge(collections(), 9);
    ck_assert(list_intact(list, 10));
}

TEST_EACH(the_stress_interval_counts_allocations, 3)
{
    unsigned interval = (unsigned[]){1, 7, 50}[_i];
    start_heap(SERIAL, SMALL_HEAP "-XX:StressGCInterval=%u", interval);
    cell *list = list_new(20 * interval + 1);
    ck_assert_uint_eq(collections(), 20);
    ck_assert(list_intact(list, 20 * interval + 1));
}

TEST_UNDER_ALL(vacated_memory_stays_poisoned_for_many_pauses)
{
    start_heap(_i, "-Xmx256m -XX:StressGCInterval=2");
    uintptr_t dead[4];
    for (size_t i = 0; i < LENGTH_OF(dead); i++)
        dead[i] = hide(stamped_new(BYTES, i));
    for (size_t i = 0; i < 40; i++)
        lull_keep_alive(stamped_new(BYTES, i));
    size_t poisoned = 0;
    for (size_t i = 0; i < LENGTH_OF(dead); i++)
        poisoned += ((const unsigned char *)UNHIDE(dead[i]))[BYTES / 2] == 0xDB;
    ck_assert_uint_ge(poisoned, 2); /* a stale word may keep one */
}

Suite *test_suite(void)
{
    return registered_suite("verify");
}
