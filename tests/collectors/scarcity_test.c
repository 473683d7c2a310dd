/* Who gets eden and the free regions when they are short. These tests make the shortage from inside. */
#include "collectors/control/allocation_failure.h"
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

enum { SHORT_BYTES = 248, LONG_BYTES = 8000 };

/* So that the speed of the machine decides nothing. */
#define UNHURRIED " -XX:MaxGCPauseMillis=60000 "

static heap *the_heap(void)
{
    return &runtime_collector()->heap;
}

static void leave_free_regions(size_t count)
{
    while (load_relaxed(the_heap()->free_regions) > count)
        heap_take_region(the_heap(), 0, REGION_LENT);
}

static allocation_outcome try_in_full_eden(allocation *wanted)
{
    collector *gc = wanted->gc;
    add_relaxed(gc->young.eden_bytes, load_relaxed(gc->limits.eden_budget)); /* as if other threads had been quicker */
    no_safepoint_begin(wanted->thread);
    wanted->epoch_seen = load_relaxed(gc->limits.epoch);
    wanted->outcome = allocation_try(gc, wanted, false);
    no_safepoint_end(wanted->thread);
    return wanted->outcome;
}

/* Otherwise it would lead one pause after another, for the others. */
TEST_UNDER_ALL(the_leader_of_a_pause_gets_a_long_buffer_even_if_eden_is_full_again)
{
    start_heap(_i, SMALL_HEAP);
    lull_collect();
    allocation wanted = {
        .gc = runtime_collector(), .thread = mutator_current(), .header = LULL_BYTES_HEADER_, .bytes = 8};
    ck_assert_int_eq(try_in_full_eden(&wanted), EDEN_IS_FULL);
    safe_call(wanted.thread, allocation_make_room, &wanted);
    ck_assert_uint_eq(lull_stats_get().young_pauses, 1);
    ck_assert_int_eq(try_in_full_eden(&wanted), ALLOCATED);
    ck_assert_uint_ge(wanted.thread->tlab.end - wanted.object, 128 * KIB);
}

TEST_UNDER_ALL(a_full_eden_without_a_free_region_needs_only_a_young_pause)
{
    start_heap(_i, SMALL_HEAP);
    leave_free_regions(0);
    allocation wanted = {.gc = runtime_collector(), .thread = mutator_current(), .bytes = 8, .claim = CLAIM_LONG_TLAB};
    ck_assert_int_eq(try_in_full_eden(&wanted), EDEN_IS_FULL);
}

/* Leaves 4 MiB of holes that fit only short objects. Its regions are too full to evacuate. */
static crowd start_with_short_holes(const char *options)
{
    start_heap(G1,
               "-Xms64m -Xmx64m -XX:ParallelGCThreads=1 -XX:+ExplicitGCInvokesConcurrent "
               "-XX:InitiatingHeapOccupancyPercent=100 %s" UNHURRIED VERIFY_AFTER_ONLY LOGGED,
               options);
    runtime_collector()->plan.paces = false; /* a sweep would take the holes away for a while */
    crowd members = crowd_new(128 * KIB, SHORT_BYTES);
    empty_eden(1);
    for (size_t i = 0; i < members.count; i += 8)
        lull_array_set(lull_handle_get(members.array), i, NULL);
    lull_collect();
    ck_assert_uint_gt(load_relaxed(the_heap()->usable_hole_bytes), 3 * MIB);
    return members;
}

static void check_holed(const crowd *members)
{
    size_t intact = 0;
    for (size_t i = 0; i < members->count; i++)
        intact += i % 8 && stamped_intact(crowd_member(members, i), SHORT_BYTES, i);
    ck_assert_uint_eq(intact, members->count / 8 * 7);
}

static size_t regions_not_old(void)
{
    return load_relaxed(the_heap()->free_regions) + load_relaxed(runtime_collector()->young.region_count);
}

TEST_ONCE(long_objects_that_fit_no_hole_share_a_free_region)
{
    crowd holed = start_with_short_holes("-Xmn2m -XX:MaxTenuringThreshold=0");
    size_t before = regions_not_old();
    for (int round = 0; round < 10; round++) {
        crowd_new(1, LONG_BYTES);
        crowd_new(1000, SHORT_BYTES);
        empty_eden(1);
    }
    ck_assert_uint_le(before - regions_not_old(), 2);
    check_holed(&holed);
}

TEST_ONCE(short_objects_are_promoted_after_a_long_one_found_no_room)
{
    crowd holed = start_with_short_holes("-Xmn2m -XX:MaxTenuringThreshold=0");
    crowd shorts[8];
    for (size_t i = 0; i < LENGTH_OF(shorts); i++) {
        crowd_new(4, MAX_SMALL_BYTES);
        shorts[i] = crowd_new(100, SHORT_BYTES);
    }
    leave_free_regions(0);
    empty_eden(1);
    ck_assert_uint_gt(lull_stats_get().evacuation_failures, 0);
    size_t promoted = 0;
    for (size_t i = 0; i < LENGTH_OF(shorts); i++)
        promoted += crowd_count_in(&shorts[i], LULL_SPACE_OLD);
    ck_assert_uint_ge(promoted, 800 - STRAYS);
    check_holed(&holed);
}

TEST_ONCE(whole_promotion_leaves_a_reserve_of_free_regions_while_there_are_holes)
{
    crowd holed = start_with_short_holes("-Xmn400k -XX:SurvivorRatio=30");
    size_t reserve = the_heap()->region_count / 32;
    leave_free_regions(reserve + 8);
    capture(STDOUT_FILENO);
    crowd more = crowd_new(16 * KIB, SHORT_BYTES);
    ck_assert_uint_ge(regions_not_old(), reserve);
    crowd_check_and_drop(&more);
    check_holed(&holed);
    expect_text(stop_heap(), "without tracing");
}

TEST_ONCE(gaps_that_are_too_short_for_an_object_do_not_use_up_eden)
{
    start_heap(G1, "-Xms64m -Xmx64m -Xmn8m" UNHURRIED);
    for (size_t i = 0; i < 3 * KIB; i++)
        lull_pin(lull_alloc_bytes(8)), make_garbage(2 * KIB);
    empty_eden(1);
    ck_assert_uint_gt(load_relaxed(runtime_collector()->young.gap_bytes), 5 * MIB);
    lull_alloc_bytes(LONG_BYTES);
    ck_assert_uint_lt(load_relaxed(runtime_collector()->young.eden_bytes), MIB);
}

TEST_ONCE(a_planned_eden_leaves_room_for_all_of_it_to_survive)
{
    start_heap(G1, "-Xms64m -Xmx64m" UNHURRIED UNVERIFIED);
    leave_free_regions(64);
    empty_eden(20);
    const cell *list = list_new(10 * MIB / CELL_BYTES);
    empty_eden(1);
    ck_assert_uint_eq(lull_stats_get().evacuation_failures, 0);
    ck_assert(list_intact(list, 10 * MIB / CELL_BYTES));
}

/* Edens of one region and of three, and a part of another. */
TEST_EACH(whole_promotion_fills_its_regions, 2)
{
    start_heap(G1, "-Xms64m -Xmx64m -Xmn%dk" UNHURRIED UNVERIFIED LOGGED, _i ? 1100 : 400);
    crowd members = crowd_new(96 * KIB, SHORT_BYTES);
    crowd_check_and_drop(&members);
    const char *log = stop_heap();
    ck_assert_uint_gt(count_matches(log, "without tracing"), 2 * count_matches(log, "Predicted") / 3);
    ck_assert_double_le(largest_number(log, "Old regions: [0-9]+->([0-9]+)"), 96 + 8);
}

Suite *test_suite(void)
{
    return registered_suite("scarcity");
}
