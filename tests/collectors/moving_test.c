/* Remembered slots, and pauses that cannot move what they would. */
#include "tests/harness/product.h"

/* Old arrays that point to a young object die, and plain words that equal its address take their place. */
static void expect_dead_slots_forgotten(size_t count, size_t slots)
{
    lull_handle *target = lull_handle_new(list_new(1));
    for (size_t i = 0; i < count; i++) {
        lull_array *dying = lull_array_new(slots);
        for (size_t slot = 0; slot < slots; slot++)
            lull_array_set(dying, slot, lull_handle_get(target));
    }
    scrub_stack();
    lull_collect();

    uintptr_t hidden = hide(lull_handle_get(target));
    lull_array *blocks = lull_array_new(count);
    for (size_t i = 0; i < count; i++) {
        void **words = lull_alloc_bytes((slots + 1) * sizeof *words);
        for (size_t word = 0; word <= slots; word++)
            words[word] = UNHIDE(hidden);
        lull_array_set(blocks, i, words);
    }
    empty_eden(2);
    size_t changed = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t word = 0; word <= slots; word++)
            changed += hide(((void **)lull_array_get(blocks, i))[word]) != hidden;
    ck_assert_uint_eq(changed, 0);
}

TEST_UNDER_ALL(a_remembered_slot_does_not_outlive_its_object)
{
    start_heap(_i, "-Xmx32m -Xmn4m -XX:PretenureSizeThreshold=512 -XX:MaxTenuringThreshold=15 %s",
               concurrent_collect(_i));
    expect_dead_slots_forgotten(100, 100);
    expect_dead_slots_forgotten(4, 5000);
}

TEST_UNDER_ALL(stores_alone_start_a_pause_when_the_log_is_long)
{
    enum { SLOTS = 2 * 1000 * 1000 };
    start_heap(_i, "-Xms64m -Xmx64m -Xmn2m" VERIFY_AFTER_ONLY);
    lull_array *array = lull_array_new(SLOTS);
    lull_handle *young = lull_handle_new(list_new(1));
    uint64_t pauses = lull_stats_get().pauses;
    size_t stores = 0;
    for (; lull_stats_get().pauses == pauses; stores += 1000) {
        ck_assert_uint_lt(stores, 50 * SLOTS);
        for (size_t slot = stores % SLOTS; slot < stores % SLOTS + 1000; slot++)
            lull_array_set(array, slot, lull_handle_get(young));
    }
    empty_eden(1);
    size_t stale = 0;
    for (size_t slot = 0; slot < stores && slot < SLOTS; slot++)
        stale += lull_array_get(array, slot) != lull_handle_get(young);
    ck_assert_uint_eq(stale, 0);
}

TEST_UNDER_ALL(a_pause_that_runs_out_of_room_finishes)
{
    start_heap(_i, "-Xms16m -Xmx16m -Xmn10m %s", fixed_sizes(_i));
    empty_eden(2); /* so that nothing is expected to survive */
    crowd old = crowd_new(3, MIB), young = crowd_new(9000, 1016);
    ck_assert_uint_gt(lull_stats_get().evacuation_failures, 0);
    shake_heap();
    crowd_check_and_drop(&old);
    crowd_check_and_drop(&young);
}

TEST_UNDER_ALL(compaction_gathers_the_room_between_large_objects)
{
    start_heap(_i, "-Xmx32m -Xmn1m");
    crowd members = crowd_new(100, 256 * KIB);
    crowd_thin(&members, 2);
    scrub_stack();
    ck_assert_ptr_nonnull(lull_alloc_bytes(8 * MIB));
    ck_assert_uint_gt(crowd_count_moved(&members), 0);
    crowd_check_and_drop(&members);
}

TEST_UNDER_ALL(compaction_slides_round_objects_that_must_stay)
{
    enum { COUNT = 20000, STEP = 1000 };
    start_heap(_i, "-Xms32m" SMALL_HEAP);
    crowd members = crowd_new(COUNT, 504);
    lull_collect();
    void *volatile pinned[COUNT / STEP];
    for (size_t i = 0; i < COUNT / STEP; i++)
        pinned[i] = crowd_member(&members, i * STEP);
    crowd_thin(&members, 4);
    crowd_count_moved(&members);
    lull_collect();
    ck_assert_uint_ge(crowd_count_moved(&members), COUNT / 8);
    for (size_t i = 0; i < COUNT / STEP; i++)
        ck_assert_ptr_eq(pinned[i], crowd_member(&members, i * STEP));
    /* The room beside the pinned objects can be used again. */
    crowd more = crowd_new(2 * COUNT, 504);
    crowd_check_and_drop(&more);
    crowd_check_and_drop(&members);
}

Suite *test_suite(void)
{
    return registered_suite("moving");
}
