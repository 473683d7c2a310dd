/* The options that find a program's mistakes: the verifier and StressGC. */
#include "tests/harness/product.h"

typedef struct account {
    uint64_t balance, limit;
    LULL_REF(cell) history;
    cell *plain;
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

TEST_UNDER_ALL(a_plain_field_that_points_at_a_movable_object_gets_a_warning)
{
    start_heap(_i, SMALL_HEAP);
    capture(STDERR_FILENO);
    account *holder = LULL_NEW(account);
    holder->plain = LULL_NEW_PERMANENT(cell);
    empty_eden(1);
    holder->plain = LULL_NEW_FIXED(cell);
    LULL_SET(holder, history, holder->plain);
    empty_eden(1);
    ck_assert_str_eq(captured(STDERR_FILENO), "");

    holder->plain = list_new(1);
    LULL_SET(holder, history, holder->plain);
    empty_eden(3);
    ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), "warning: .*account"), 1);
    expect_text(captured(STDERR_FILENO), "offset 24");
    lull_keep_alive(holder);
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

Suite *test_suite(void)
{
    return registered_suite("verify");
}
