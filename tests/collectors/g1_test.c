/* G1 alone: when marking starts, mixed pauses, and sizing by the pause target. */
#include "tests/harness/product.h"

enum { MEMBER_BYTES = 1016 };

/* Fills most of the heap with old regions, and lets all but one object in sixteen die. */
static crowd start_with_sparse_regions(const char *options)
{
    start_heap(G1, "-Xms64m -Xmx64m -Xmn2m %s" LOGGED, options);
    crowd members = crowd_new(44 * KIB, MEMBER_BYTES);
    empty_eden(1);
    crowd_thin(&members, 16);
    crowd_count_moved(&members);
    return members;
}

TEST_ONCE(sparse_regions_come_back_for_large_objects_through_mixed_pauses)
{
    crowd sparse = start_with_sparse_regions(VERIFY_AFTER_ONLY), large = crowd_new(40, MIB - 8);
    ck_assert_uint_gt(lull_stats_get().mixed_pauses, 0);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
    ck_assert_uint_gt(crowd_count_moved(&sparse), 1000);
    crowd_check_and_drop(&sparse);
    crowd_check_and_drop(&large);
    expect_text(stop_heap(), "Pause Young \\(Concurrent Start\\)", "Pause Remark", "Pause Young \\(Mixed\\)");
}

static void await_mixed_pauses(void (*between_pauses)(void))
{
    lull_collect();
    uint64_t before = lull_stats_get().mixed_pauses;
    for (int pauses = 0; lull_stats_get().mixed_pauses < before + 1; pauses++) {
        ck_assert_int_lt(pauses, 200);
        between_pauses();
    }
}

static void one_pause(void)
{
    empty_eden(1);
}

static double most_regions_in_a_pause(const char *options)
{
    crowd sparse = start_with_sparse_regions(options);
    await_mixed_pauses(one_pause);
    crowd_check_and_drop(&sparse);
    return largest_number(stop_heap(), "Predicted .* old regions ([0-9]+)");
}

TEST_ONCE(a_looser_target_takes_more_regions_in_a_pause)
{
    double tight = most_regions_in_a_pause("-XX:+ExplicitGCInvokesConcurrent -XX:MaxGCPauseMillis=0.05" UNVERIFIED);
    double loose = most_regions_in_a_pause("-XX:+ExplicitGCInvokesConcurrent -XX:MaxGCPauseMillis=5000" UNVERIFIED);
    ck_assert_double_ge(tight, 1);
    ck_assert_double_gt(loose, 2 * tight);
}

static crowd sparse;
static lull_handle *holders;

/* The holders all survive, so their regions are promoted whole; and some are pinned, and promoted where they are. */
static void point_young_holders_at_sparse_regions(void)
{
    static uint64_t random;
    for (int i = 0; i < 2000; i++) {
        cell *holder = LULL_NEW_SIZED(cell, 200);
        holder->value = random_below(&random, sparse.count / 16) * 16;
        LULL_SET(holder, data, crowd_member(&sparse, holder->value));
        LULL_SET(holder, next, (cell *)lull_handle_get(holders));
        lull_handle_set(holders, holder);
        if (i == 0)
            lull_pin(holder);
    }
}

TEST_ONCE(objects_promoted_in_place_are_scanned_before_a_mixed_pause)
{
    sparse = start_with_sparse_regions("-Xms128m -Xmx128m -XX:+ExplicitGCInvokesConcurrent -XX:MaxGCPauseMillis=0.5");
    holders = lull_handle_new(NULL);
    await_mixed_pauses(point_young_holders_at_sparse_regions);
    for (int i = 0; i < 40; i++)
        point_young_holders_at_sparse_regions();
    size_t stale = 0;
    for (cell *holder = lull_handle_get(holders); holder; holder = LULL_GET(holder, next))
        stale += LULL_GET(holder, data) != crowd_member(&sparse, holder->value);
    ck_assert_uint_eq(stale, 0);
    ck_assert_uint_gt(crowd_count_moved(&sparse), 0);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
    crowd_check_and_drop(&sparse);
}

TEST_ONCE(initiating_heap_occupancy_percent_starts_marking)
{
    for (int percent = 10; percent <= 60; percent += 50) {
        start_heap(G1, "-Xms64m -Xmx64m -Xmn2m -XX:InitiatingHeapOccupancyPercent=%d" LOGGED, percent);
        crowd_new(16, MIB);
        empty_eden(3);
        ck_assert_int_eq(count_matches(stop_heap(), "Concurrent Start") > 0, percent < 25);
    }
}

TEST_ONCE(g1_heap_region_size_is_the_unit_of_the_heap)
{
    start_heap(G1, "-Xmx61m -Xmn20m -XX:G1HeapRegionSize=2m" LOGGED);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 62 * MIB);
    crowd members = crowd_new(3000, MEMBER_BYTES), large = crowd_new(5, 3 * MIB);
    shake_heap();
    crowd_check_and_drop(&members);
    crowd_check_and_drop(&large);
    expect_text(stop_heap(), "Heap Region Size: 2M$", "Eden regions: 8->");
}

/* With everything surviving for a while, a pause's cost grows with eden. */
static uint64_t young_pauses_with(int collector, const char *options)
{
    enum { SLOTS = 4000 };
    start_heap(collector, "-Xms256m -Xmx256m %s" UNVERIFIED, options);
    lull_array *recent = lull_array_new(SLOTS);
    for (size_t i = 0; i < 16 * SLOTS; i++) {
        lull_array_set(recent, i % SLOTS, list_new(16));
        make_garbage(KIB);
    }
    uint64_t pauses = lull_stats_get().young_pauses;
    stop_heap();
    return pauses;
}

TEST_UNDER(a_tighter_target_makes_eden_smaller, G1, CMS_SERIAL_YOUNG)
{
    uint64_t loose = young_pauses_with(_i, "-XX:MaxGCPauseMillis=5000");
    ck_assert_uint_gt(young_pauses_with(_i, "-XX:MaxGCPauseMillis=0.05"), 2 * loose);
}

TEST_ONCE(gc_pause_interval_spaces_pauses_out)
{
    uint64_t spaced = young_pauses_with(G1, "-XX:MaxGCPauseMillis=0.05 -XX:GCPauseIntervalMillis=10000");
    ck_assert_uint_gt(young_pauses_with(G1, "-XX:MaxGCPauseMillis=0.05"), 2 * spaced);
}

Suite *test_suite(void)
{
    return registered_suite("g1");
}
