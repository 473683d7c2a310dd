/* INV-LOGGED-ONCE: the remembered log is bounded by its distinct slots. The verifier checks it in every test. */
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

enum { SLOTS = 4000, DEPTH = 2000, STORES = 1000 };

static size_t logged_slots(void)
{
    return load_relaxed(runtime_collector()->barrier.log.slots);
}

TEST_UNDER_ALL(a_slot_that_is_set_again_and_again_to_a_pinned_object_is_logged_once)
{
    start_heap(_i, SMALL_HEAP "%s", fixed_sizes(_i));
    cell *holder = LULL_NEW_FIXED(cell), *pinned = cell_new(1, NULL);
    lull_handle *handle = lull_handle_new(NULL);
    for (int pause = 0; pause < 4; pause++) {
        for (int i = 0; i < STORES; i++) {
            LULL_SET(holder, next, NULL);
            LULL_SET(holder, next, pinned);
            lull_handle_set(handle, NULL);
            lull_handle_set(handle, pinned);
        }
        empty_eden(1);
        ck_assert_uint_eq(logged_slots(), 2);
    }
    ck_assert(LULL_GET(holder, next) == pinned && lull_handle_get(handle) == pinned && list_intact(pinned, 1));
}

static atomic_int deep, released;

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void descend(lull_array *first, lull_array *second, int depth)
{
    lull_array *volatile both[] = {first, second};
    if (depth)
        descend(first, second, depth - 1);
    for (deep = 1; !released;)
        continue;
    (void)both[0];
}

static void *recurse(void *unused)
{
    lull_array *first = lull_array_new(SLOTS), *second = lull_array_new(SLOTS);
    lull_collect();
    descend(first, second, DEPTH);
    return unused;
}

SIGNAL_TEST_UNDER_ALL(an_old_array_that_a_deep_stack_names_is_logged_once)
{
    start_heap(_i, SMALL_HEAP);
    pthread_t thread = spawn(recurse, NULL);
    await_count(&deep, 1);
    empty_eden(3);
    ck_assert_uint_eq(logged_slots(), 2 * SLOTS);
    released = 1;
    join(thread);
}

Suite *test_suite(void)
{
    return registered_suite("duplicates");
}
