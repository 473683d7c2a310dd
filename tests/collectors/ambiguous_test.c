/* Words on a stack: what they keep, what they pin, and that wild or stale ones do no harm. */
#include "tests/harness/product.h"

enum { REGION_BYTES = 256 * 1024 };

static const size_t sizes[] = {8, 24, 1000, 32760, 32761, 40952, REGION_BYTES - 8, REGION_BYTES, 700000};

static size_t offset_in(size_t bytes, size_t position)
{
    const size_t offsets[] = {0, 1, bytes / 2, bytes - 1, bytes};
    return offsets[position];
}

enum { POSITIONS = 5, INTERIORS = LENGTH_OF(sizes) * POSITIONS };

static __attribute__((noinline)) char *interior_new(size_t index)
{
    size_t bytes = sizes[index / POSITIONS];
    return (char *)stamped_new(bytes, index) + offset_in(bytes, index % POSITIONS);
}

TEST_UNDER_ALL(an_interior_or_end_pointer_keeps_its_object_in_place)
{
    start_heap(_i, SMALL_HEAP "-XX:+StressGC %s", concurrent_collect(_i));
    char *volatile interiors[INTERIORS];
    for (size_t i = 0; i < INTERIORS; i++)
        interiors[i] = interior_new(i);
    shake_heap();
    for (size_t i = 0; i < INTERIORS; i++)
        interior_new(i);
    for (size_t i = 0; i < INTERIORS; i++) {
        size_t bytes = sizes[i / POSITIONS];
        ck_assert_msg(stamped_intact(interiors[i] - offset_in(bytes, i % POSITIONS), bytes, i), "object %zu", i);
    }
}

/* Finds where one object ends at the header of another, on a multiple of `alignment`. */
static __attribute__((noinline)) char *boundary_new(size_t bytes, size_t alignment)
{
    char *previous = NULL;
    const void *stamp = stamped_new(bytes, 7);
    for (int attempt = 0; attempt < 100000; attempt++) {
        char *fresh = lull_allocate_(LULL_BYTES_HEADER_, bytes); /* with no padding before it */
        memcpy(fresh, stamp, bytes);
        if (previous && previous + bytes == fresh - 8 && (uintptr_t)(fresh - 8) % alignment == 0)
            return fresh - 8;
        previous = fresh;
    }
    ck_abort_msg("no two objects of %zu bytes met", bytes);
    return NULL;
}

TEST_UNDER_ALL(a_headers_address_keeps_the_objects_on_both_sides)
{
    static const struct {
        size_t bytes, alignment;
    } cases[] = {{24, 8}, {1016, REGION_BYTES}, {32 * KIB - 8, 8}, {32 * KIB - 8, REGION_BYTES}};
    start_heap(_i, "-Xmx32m -Xmn8m");
    char *volatile boundaries[LENGTH_OF(cases)];
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        boundaries[i] = boundary_new(cases[i].bytes, cases[i].alignment);
    shake_heap();
    for (int i = 0; i < 64; i++)
        lull_alloc_bytes(32 * KIB - 8);
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        ck_assert_msg(stamped_intact(boundaries[i] - cases[i].bytes, cases[i].bytes, 7), "before boundary %zu", i);
        ck_assert_msg(stamped_intact(boundaries[i] + 8, cases[i].bytes, 7), "after boundary %zu", i);
    }
}

TEST_UNDER_ALL(a_word_pins_one_object_and_its_neighbours_move)
{
    enum { COUNT = 1000, STEP = 10 };
    start_heap(_i, SMALL_HEAP);
    crowd members = crowd_new(COUNT, 40);
    void *volatile pinned[COUNT / STEP];
    for (size_t i = 0; i < COUNT / STEP; i++)
        pinned[i] = crowd_member(&members, i * STEP);
    empty_eden(1);
    expect_between(crowd_count_moved(&members), COUNT - COUNT / STEP - STRAYS, COUNT - COUNT / STEP);
    ck_assert_uint_ge(crowd_count_in(&members, LULL_SPACE_EDEN), COUNT / STEP);
    /* Allocation steps round them. */
    empty_eden(2);
    for (size_t i = 0; i < COUNT / STEP; i++)
        ck_assert_ptr_eq(pinned[i], crowd_member(&members, i * STEP));
    crowd_check_and_drop(&members);
}

TEST_UNDER_ALL(an_object_pinned_for_long_is_promoted_in_place)
{
    start_heap(_i, "-Xmx32m -Xmn1m");
    cell *pinned = LULL_NEW(cell);
    for (size_t pauses = 1; lull_space_of(pinned) != LULL_SPACE_OLD; pauses++) {
        ck_assert_uint_lt(pauses, 100);
        LULL_SET(pinned, next, list_new(50));
        empty_eden(1);
    }
    /* It was promoted with a field that points to young objects. */
    empty_eden(2);
    ck_assert(list_intact(LULL_GET(pinned, next), 50));
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
}

enum { THREADS = 3, HISTORY = 4096, WORDS = 200, KEPT = 300 };

/* Each step lets lists grow old and die, while its stack is full of words near objects of the past: dead, unswept or
 * moved objects, free space, the unused part of a buffer. */
static bool litter_the_stack(int thread)
{
    static __thread uintptr_t history[HISTORY];
    static __thread lull_handle *kept;
    static __thread uint64_t random;
    random += (uint64_t)thread;
    if (!kept)
        kept = lull_handle_new(lull_array_new(KEPT));
    volatile uintptr_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t reach = (uint64_t)1 << i % 27;
        words[i] = ~history[random_below(&random, HISTORY)] + random_below(&random, reach) - reach / 2;
    }
    bool intact = true;
    for (int i = 0; i < 20; i++) {
        size_t slot = random_below(&random, KEPT);
        cell *list = lull_array_get(lull_handle_get(kept), slot);
        intact &= !list || list_intact(list, 5);
        history[random_below(&random, HISTORY)] = hide(list);
        list = list_new(5);
        /* These bytes would pass for headers. */
        size_t bytes = slot == 0 ? 50000 : slot;
        LULL_SET(list, data, memset(lull_alloc_bytes(bytes), (int)slot, bytes));
        history[random_below(&random, HISTORY)] = hide(list);
        lull_array_set(lull_handle_get(kept), slot, list);
    }
    (void)words[0];
    return intact;
}

TEST_UNDER_ALL(wild_and_stale_words_do_no_harm)
{
    start_heap(_i, SMALL_HEAP "-XX:MaxTenuringThreshold=1 %s", concurrent_collect(_i));
    step_through_collections(THREADS, 8, litter_the_stack);
}

TEST_UNDER_ALL(stale_words_do_not_revive_objects_whose_fields_dangle)
{
    enum { COUNT = 1000 };
    static uintptr_t dead[COUNT];
    start_heap(_i, SMALL_HEAP "-XX:+StressGC %s", concurrent_collect(_i));
    lull_array *neighbours = lull_array_new(COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        cell *dying = i % 2 ? LULL_NEW(cell) : LULL_NEW_FIXED(cell);
        LULL_SET(dying, data, i % 20 ? list_new(2) : lull_alloc_bytes(40000));
        dead[i] = hide(dying);
        lull_array_set(neighbours, i, i % 2 ? LULL_NEW(cell) : LULL_NEW_FIXED(cell));
    }
    shake_heap();
    uint64_t large_bytes = lull_stats_get().large_bytes;
    void *volatile words[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        words[i] = UNHIDE(dead[i]);
    shake_heap();
    ck_assert_uint_le(lull_stats_get().large_bytes, large_bytes);
    lull_keep_alive(words[0]);
    lull_keep_alive(neighbours);
}

static void *volatile *_Atomic result_field;
static atomic_int waiting, released;

static void *await_a_result(void *argument)
{
    void *volatile result = NULL;
    result_field = &result;
    waiting = 1;
    while (!released)
        lull_poll(&(struct pollfd){.fd = *(int *)argument, .events = POLLIN}, 1, -1);
    result_field = NULL;
    return list_intact(result, 100) ? argument : NULL;
}

static void *deliver_a_result(void *argument)
{
    *result_field = list_new(100);
    return argument;
}

TEST_UNDER_ALL(a_pointer_written_into_an_idle_stack_is_found)
{
    start_heap(_i, SMALL_HEAP "-XX:+StressGC");
    int wake_pipe[2];
    ck_assert_int_eq(pipe(wake_pipe), 0);
    pthread_t waiter = spawn(await_a_result, &wake_pipe[0]);
    await_count(&waiting, 1);
    shake_heap();
    join(spawn(deliver_a_result, NULL));
    shake_heap();
    released = 1;
    close(wake_pipe[1]);
    ck_assert_ptr_nonnull(join(waiter));
}

Suite *test_suite(void)
{
    return registered_suite("ambiguous");
}
