/* CMS alone: its cycle, its holes, and its two failures. */
#include "tests/harness/product.h"

#define HEAP " -Xms40m -Xmx40m -Xmn4m " /* 36 MiB of it old */
#define NEVER_START " -XX:+UseCMSInitiatingOccupancyOnly -XX:CMSInitiatingOccupancyFraction=100 "

enum { MEMBER_BYTES = 1016 };

TEST_UNDER(cycles_move_no_old_object_and_promotion_fills_the_holes, CMS, CMS_SERIAL_YOUNG)
{
    start_heap(_i, HEAP "-XX:+ExplicitGCInvokesConcurrent -XX:MaxTenuringThreshold=0" VERIFY_AFTER_ONLY);
    crowd sparse = crowd_new(28 * KIB, MEMBER_BYTES);
    empty_eden(1);
    crowd_thin(&sparse, 16);
    crowd_count_moved(&sparse);
    size_t young = sparse.count / 16 - crowd_count_in(&sparse, LULL_SPACE_OLD);
    /* Every old region still has live objects, so these fit nowhere but between them. */
    for (int round = 0; round < 2; round++) {
        lull_collect();
        crowd promoted = crowd_new(16 * KIB, MEMBER_BYTES);
        empty_eden(1);
        ck_assert_uint_ge(crowd_count_in(&promoted, LULL_SPACE_OLD), 16 * KIB - STRAYS);
        crowd_check_and_drop(&promoted);
    }
    ck_assert_uint_eq(lull_stats_get().full_pauses + lull_stats_get().mixed_pauses, 0);
    ck_assert_uint_le(crowd_count_moved(&sparse), young);
    crowd_check_and_drop(&sparse);
}

TEST_UNDER(the_occupancy_fraction_starts_the_cycle, CMS, CMS_SERIAL_YOUNG)
{
    for (int percent = 40; percent <= 60; percent += 20) {
        start_heap(_i, HEAP LOGGED "-XX:+UseCMSInitiatingOccupancyOnly -XX:CMSInitiatingOccupancyFraction=%d", percent);
        crowd_new(18, MIB - 8);
        empty_eden(3);
        ck_assert_int_eq(count_matches(stop_heap(), "Pause Initial Mark") > 0, percent < 50);
    }
}

/* Keeps 8 MiB alive and lets the rest die old, until a full pause or `bytes` have passed. */
static void promote_garbage(size_t bytes)
{
    enum { SLOTS = 8 * 1024 };
    lull_array *recent = lull_array_new(SLOTS);
    size_t damaged = 0;
    for (size_t i = 0; i < bytes / KIB && (i % 64 || lull_stats_get().full_pauses == 0); i++) {
        damaged += i >= SLOTS && !stamped_intact(lull_array_get(recent, i % SLOTS), MEMBER_BYTES, i - SLOTS);
        lull_array_set(recent, i % SLOTS, stamped_new(MEMBER_BYTES, i));
    }
    ck_assert_uint_eq(damaged, 0);
}

TEST_UNDER(without_occupancy_only_the_cycle_starts_by_estimate, CMS, CMS_SERIAL_YOUNG)
{
    for (int only = 0; only <= 1; only++) {
        start_heap(_i, HEAP LOGGED NEVER_START "-XX:%cUseCMSInitiatingOccupancyOnly", "-+"[only]);
        promote_garbage(32 * MIB);
        ck_assert_int_eq(count_matches(stop_heap(), "Pause Initial Mark") > 0, !only);
    }
}

TEST_UNDER(floating_garbage_goes_in_the_next_cycle, CMS, CMS_SERIAL_YOUNG)
{
    start_heap(_i, HEAP "-XX:+UseCMSInitiatingOccupancyOnly -XX:CMSInitiatingOccupancyFraction=20 "
                        "-XX:+ExplicitGCInvokesConcurrent");
    crowd members = crowd_new(200, 64 * KIB - 8);
    while (lull_stats_get().pauses == lull_stats_get().young_pauses)
        make_garbage(8 * KIB);
    /* The initial mark saw them alive. */
    crowd_check_and_drop(&members);
    lull_collect();
    ck_assert_uint_ge(lull_stats_get().concurrent_cycles, 2);
    ck_assert_uint_le(lull_stats_get().large_bytes, STRAYS * 64 * KIB);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
}

TEST_UNDER(concurrent_mode_failure_falls_back_to_serial_old, CMS, CMS_SERIAL_YOUNG)
{
    start_heap(_i, HEAP LOGGED "-XX:+UseCMSInitiatingOccupancyOnly -XX:CMSInitiatingOccupancyFraction=1");
    crowd members = crowd_new(100, 256 * KIB - 8);
    crowd_thin(&members, 2);
    /* No sweep can make room for this. */
    ck_assert_ptr_nonnull(lull_alloc_bytes(16 * MIB));
    crowd_check_and_drop(&members);
    expect_text(stop_heap(), "Concurrent mode failure$", "Phase 1: Mark live objects", "Pause Full .*ms$");
}

TEST_UNDER(promotion_failure_falls_back_to_serial_old, CMS, CMS_SERIAL_YOUNG)
{
    start_heap(_i, HEAP LOGGED NEVER_START "-Xmn20m");
    crowd old = crowd_new(12, MIB - 8), young = crowd_new(18 * KIB, MEMBER_BYTES);
    crowd_check_and_drop(&old);
    crowd_check_and_drop(&young);
    expect_text(stop_heap(), "gc,promotion *\\] Promotion failed$", "Phase 1: Mark live objects", "Pause Full .*ms$");
}

/* Fills the old generation with garbage until a full pause runs, and tells whether it moved the sparse crowd. */
static bool next_full_pause_compacts(crowd *sparse)
{
    crowd_count_moved(sparse);
    for (uint64_t before = lull_stats_get().full_pauses; lull_stats_get().full_pauses == before;)
        lull_alloc_bytes(MIB);
    return crowd_count_moved(sparse) > STRAYS;
}

static crowd start_with_sparse_crowd(int collector, const char *options)
{
    start_heap(collector, HEAP NEVER_START "-XX:PretenureSizeThreshold=512 %s", options);
    crowd sparse = crowd_new(8 * KIB, MEMBER_BYTES);
    crowd_thin(&sparse, 8);
    return sparse;
}

TEST_UNDER(full_pauses_compact_unless_told_not_to, CMS, CMS_SERIAL_YOUNG)
{
    for (int compact = 0; compact <= 1; compact++) {
        crowd sparse = start_with_sparse_crowd(_i, compact ? "" : "-XX:-UseCMSCompactAtFullCollection");
        ck_assert_int_eq(next_full_pause_compacts(&sparse), compact);
        crowd_check_and_drop(&sparse);
        stop_heap();
    }
}

TEST_UNDER(full_pauses_before_compaction_only_sweep, CMS, CMS_SERIAL_YOUNG)
{
    crowd sparse = start_with_sparse_crowd(_i, "-XX:CMSFullGCsBeforeCompaction=2");
    ck_assert(!next_full_pause_compacts(&sparse));
    ck_assert(!next_full_pause_compacts(&sparse));
    ck_assert(next_full_pause_compacts(&sparse));
    crowd_check_and_drop(&sparse);
}

TEST_UNDER(it_compacts_before_it_reports_out_of_memory, CMS, CMS_SERIAL_YOUNG)
{
    crowd sparse = start_with_sparse_crowd(_i, "-XX:-UseCMSCompactAtFullCollection");
    crowd large = crowd_new(34, MIB - 8);
    ck_assert_uint_gt(crowd_count_moved(&sparse), STRAYS);
    crowd_check_and_drop(&sparse);
    crowd_check_and_drop(&large);
}

Suite *test_suite(void)
{
    return registered_suite("cms");
}
