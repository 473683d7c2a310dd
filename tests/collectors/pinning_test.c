/* Pins that last: promoting their objects in place, and finding room between them. */
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

enum { COUNT = 200, BYTES = 64, PAUSES = 20 }; /* more pauses than the highest age */

TEST_UNDER_ALL(all_pins_into_a_region_hold_when_it_is_promoted_in_place)
{
    start_heap(_i, SMALL_HEAP "%s", fixed_sizes(_i));
    lull_handle *pins[COUNT];
    uintptr_t addresses[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        pins[i] = lull_pin(stamped_new(BYTES, i));
        addresses[i] = hide(lull_handle_get(pins[i]));
    }
    scrub_stack();
    empty_eden(PAUSES);
    for (size_t i = 0; i < COUNT; i++) {
        const void *object = lull_handle_get(pins[i]);
        ck_assert_uint_eq(hide(object), addresses[i]);
        ck_assert(stamped_intact(object, BYTES, i));
        ck_assert_int_eq(lull_space_of(object), LULL_SPACE_OLD);
    }
    stop_heap();
}

enum { SCATTERED = 16 };

static lull_handle *scattered[SCATTERED];
static atomic_int holding, released;

static void *hold_without_polling(void *unused)
{
    cell *volatile held[SCATTERED];
    for (size_t i = 0; i < SCATTERED; i++)
        held[i] = lull_handle_get(scattered[i]);
    holding = 1;
    while (!released)
        continue;
    (void)held[0];
    return unused;
}

/* A pause remembers the slots of the old objects that a signalled thread points to. The verifier checks that none of
 * those is left in the log when a full pause makes their regions young again. */
SIGNAL_TEST_UNDER_ALL(regions_that_become_young_again_leave_no_remembered_slots)
{
    start_heap(_i, "-Xms8m -Xmx8m -Xmn6m %s", fixed_sizes(_i));
    for (size_t i = 0; i < SCATTERED; i++) {
        scattered[i] = lull_pin(cell_new(2, cell_new(1, NULL)));
        make_garbage(256 * KIB);
    }
    pthread_t thread = spawn(hold_without_polling, NULL);
    await_count(&holding, 1);
    lull_collect();
    released = 1;
    join(thread);
    size_t young = 0;
    for (size_t i = 0; i < SCATTERED; i++)
        young += lull_space_of(lull_handle_get(scattered[i])) == LULL_SPACE_EDEN;
    expect_between(young, 1, SCATTERED);
    empty_eden(2);
    for (size_t i = 0; i < SCATTERED; i++)
        ck_assert(list_intact(lull_handle_get(scattered[i]), 2));
    stop_heap();
}

TEST_UNDER_ALL(fixed_and_permanent_objects_find_room_when_every_region_has_a_pin)
{
    start_heap(_i, "-Xms8m -Xmx8m -Xmn1m");
    crowd members = crowd_new(7 * KIB + 512, 1016);
    for (size_t i = 0; i < members.count; i += 64)
        lull_pin(crowd_member(&members, i));
    for (size_t i = 0; i < 32; i++) /* for the rest of the regions */
        lull_pin(cell_new(0, NULL)), make_garbage(32 * KIB);
    crowd_check_and_drop(&members);
    cell *fixed = LULL_NEW_FIXED(cell), *permanent = LULL_NEW_PERMANENT(cell);
    ck_assert(fixed && permanent);
    ck_assert_int_eq(lull_space_of(fixed), LULL_SPACE_OLD);
    ck_assert_int_eq(lull_space_of(permanent), LULL_SPACE_PERMANENT);
    LULL_SET(fixed, next, list_new(10));
    LULL_SET(permanent, next, list_new(20));
    shake_heap();
    ck_assert(list_intact(LULL_GET(fixed, next), 10) && list_intact(LULL_GET(permanent, next), 20));
}

enum { HELD = 200, HEAP_BYTES = 8 * MIB };

TEST_ONCE(objects_that_a_stack_holds_for_long_count_as_pins)
{
    start_heap(G1, "-Xms8m -Xmx8m -Xmn1m");
    void *volatile held[HELD];
    for (size_t i = 0; i < HELD; i++) {
        held[i] = stamped_new(BYTES, i);
        make_garbage(HEAP_BYTES / HELD), crowd_new(1, 8 * KIB);
        if (i % 4 == 0) /* the pause leaves gaps, and the next pin lands in a new region */
            lull_alloc_bytes(MAX_SMALL_BYTES);
    }
    size_t regions = 0;
    for (size_t i = 0; i < HELD; i++) {
        bool is_new = true;
        for (size_t j = 0; j < i; j++)
            is_new &= ((uintptr_t)held[i] ^ (uintptr_t)held[j]) >= 256 * KIB;
        regions += is_new;
    }
    empty_eden(3);
    ck_assert_uint_ge(load_relaxed(runtime_collector()->heap.pinned_regions), regions / 2 + 1);
}

/* Leaves a pin every `spacing` bytes all over the heap, and nothing else. */
static void scatter_pins(size_t spacing, bool fixed)
{
    size_t count = 0;
    lull_handle **all = calloc(HEAP_BYTES / CELL_BYTES, sizeof(lull_handle *));
    capture(STDERR_FILENO);
    for (cell *fresh; (fresh = fixed ? LULL_NEW_FIXED(cell) : LULL_NEW(cell));)
        all[count++] = fixed ? lull_handle_new(fresh) : lull_pin(fresh);
    for (size_t i = 0; i < count; i++)
        if (i % (spacing / CELL_BYTES))
            lull_handle_free(all[i]);
    free(all);
}

/* Objects that fit no gap: short, long and large ones. */
TEST_EACH(half_of_the_heap_can_be_filled_whatever_is_pinned_where, 3 * 2 * 2)
{
    static const size_t sizes[] = {600, 30000, MIB};
    size_t bytes = sizes[_i % 3];
    start_heap(_i / 6 ? SERIAL : G1, "-Xms8m -Xmx8m" UNVERIFIED);
    scatter_pins(512, _i / 3 % 2);
    for (int round = 0; round < 3; round++) {
        crowd members = crowd_new(HEAP_BYTES / 16 * 7 / bytes, bytes);
        lull_collect();
        crowd_check_and_drop(&members);
        scrub_stack();
    }
}

Suite *test_suite(void)
{
    return registered_suite("pinning");
}
