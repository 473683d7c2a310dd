/* Handles, pins and registered ranges. */
#include "tests/harness/product.h"

#include <sys/mman.h>

enum { COUNT = 3000, BYTES = 504, SLACK_BYTES = 64 * 1024 };

static lull_handle *handles[COUNT];
static uintptr_t addresses[COUNT];

static void make_handles(lull_handle *(*make)(const void *))
{
    for (size_t i = 0; i < COUNT; i++) {
        make_garbage(KIB);
        void *object = stamped_new(BYTES, i);
        handles[i] = make(object);
        addresses[i] = hide(object);
    }
}

static void point_handles_at_new_objects(void)
{
    for (size_t i = 0; i < COUNT; i++) {
        void *object = stamped_new(BYTES, i);
        lull_handle_set(handles[i], object);
        addresses[i] = hide(object);
    }
}

/* Also checks the objects. */
static size_t count_moved(void)
{
    size_t moved = 0, damaged = 0;
    for (size_t i = 0; i < COUNT; i++) {
        damaged += !stamped_intact(lull_handle_get(handles[i]), BYTES, i);
        moved += hide(lull_handle_get(handles[i])) != addresses[i];
    }
    ck_assert_uint_eq(damaged, 0);
    return moved;
}

static void free_handles_and_expect_an_empty_heap(void)
{
    for (size_t i = 0; i < COUNT; i++)
        lull_handle_free(handles[i]);
    lull_collect();
    ck_assert_uint_le(lull_stats_get().used_bytes, SLACK_BYTES);
}

TEST_UNDER_ALL(handles_follow_their_objects_until_freed)
{
    start_heap(_i, SMALL_HEAP);
    make_handles(lull_handle_new);
    shake_heap();
    ck_assert_uint_ge(count_moved(), COUNT / 2);
    /* The handles name old objects by now, so young pauses have stopped looking at them. */
    point_handles_at_new_objects();
    empty_eden(3);
    ck_assert_uint_gt(count_moved(), 0);
    free_handles_and_expect_an_empty_heap();
}

TEST_UNDER_ALL(pins_keep_addresses_until_freed)
{
    start_heap(_i, SMALL_HEAP "%s", fixed_sizes(_i));
    make_handles(lull_pin);
    shake_heap();
    ck_assert_uint_eq(count_moved(), 0);
    point_handles_at_new_objects();
    shake_heap();
    ck_assert_uint_eq(count_moved(), 0);
    free_handles_and_expect_an_empty_heap();
}

TEST_UNDER_ALL(an_object_moves_again_after_its_last_pin)
{
    start_heap(_i, SMALL_HEAP);
    crowd members = crowd_new(200, 24);
    for (size_t i = 0; i < 400; i++)
        handles[i] = lull_pin(crowd_member(&members, i % 200));
    for (size_t i = 0; i < 200; i++)
        lull_handle_free(handles[i]);
    empty_eden(1);
    ck_assert_uint_eq(crowd_count_moved(&members), 0);
    for (size_t i = 200; i < 400; i++)
        lull_handle_free(handles[i]);
    empty_eden(1);
    ck_assert_uint_ge(crowd_count_moved(&members), 200 - STRAYS);
    crowd_check_and_drop(&members);
}

TEST_UNDER_ALL(a_handle_may_hold_null_or_a_word_outside_the_heap)
{
    static const char literal[] = "literal";
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    lull_handle *empty = lull_handle_new(NULL), *foreign = lull_handle_new(literal), *pinned = lull_pin(literal);
    lull_handle *cleared = lull_pin(lull_alloc_bytes(8));
    lull_handle_set(cleared, NULL);
    shake_heap();
    ck_assert_ptr_null(lull_handle_get(empty));
    ck_assert_ptr_null(lull_handle_get(cleared));
    ck_assert_ptr_eq(lull_handle_get(foreign), literal);
    ck_assert_ptr_eq(lull_handle_get(pinned), literal);
}

/* Threads replace one shared handle's list, and free handles that other threads made. */
static bool share_handles(int thread)
{
    static _Atomic(lull_handle *) mailbox;
    lull_handle_set(handles[0], list_new(20));
    lull_handle *theirs = atomic_exchange(&mailbox, (thread % 2 ? lull_pin : lull_handle_new)(list_new(10)));
    bool intact = !theirs || list_intact(lull_handle_get(theirs), 10);
    if (theirs)
        lull_handle_free(theirs);
    return intact && list_intact(lull_handle_get(handles[0]), 20);
}

TEST_UNDER_ALL(any_thread_may_use_a_handle)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    handles[0] = lull_handle_new(NULL);
    step_through_collections(4, 4, share_handles);
}

TEST_UNDER_ALL(a_range_pins_like_a_stack_and_is_not_read_after_removal)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    char **range = mmap(NULL, COUNT * sizeof *range, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(lull_roots_add(range, COUNT * sizeof *range), 0);
    for (size_t i = 0; i < COUNT; i++)
        range[i] = (char *)stamped_new(BYTES, i) + i % BYTES;
    shake_heap();
    size_t intact = 0;
    for (size_t i = 0; i < COUNT; i++)
        intact += stamped_intact(range[i] - i % BYTES, BYTES, i);
    ck_assert_uint_eq(intact, COUNT);

    lull_roots_remove(range);
    ck_assert_int_eq(mprotect(range, COUNT * sizeof *range, PROT_NONE), 0);
    shake_heap();
    ck_assert_uint_le(lull_stats_get().used_bytes, SLACK_BYTES + lull_stats_get().eden_bytes);
}

TEST_UNDER_ALL(ranges_are_removed_one_by_one)
{
    static void *slots[300];
    start_heap(_i, SMALL_HEAP);
    for (size_t i = 0; i < LENGTH_OF(slots); i++) {
        ck_assert_int_eq(lull_roots_add(&slots[i], sizeof *slots), 0);
        slots[i] = stamped_new(10000, i);
    }
    for (size_t i = 1; i < LENGTH_OF(slots); i += 2)
        lull_roots_remove(&slots[i]);
    lull_collect();
    expect_between(lull_stats_get().used_bytes, 150 * 10000, (150 + STRAYS) * 10008);
    shake_heap();
    for (size_t i = 0; i < LENGTH_OF(slots); i += 2)
        ck_assert(stamped_intact(slots[i], 10000, i));
}

Suite *test_suite(void)
{
    return registered_suite("roots");
}
