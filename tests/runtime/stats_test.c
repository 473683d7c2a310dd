/* The figures that lull reports. */
#include "tests/harness/product.h"

enum { MEMBERS = 2000, MEMBER_BYTES = 1016, CROWD_BYTES = MEMBERS * (MEMBER_BYTES + 8), SLACK_BYTES = 128 * 1024 };

TEST_UNDER_ALL(used_and_live_bytes_follow_the_objects)
{
    start_heap(_i, SMALL_HEAP);
    crowd members = crowd_new(MEMBERS, MEMBER_BYTES);
    make_garbage(4 * MIB);
    lull_collect();
    lull_stats stats = lull_stats_get();
    expect_between(stats.used_bytes, CROWD_BYTES, CROWD_BYTES + SLACK_BYTES);
    expect_between(stats.live_bytes, CROWD_BYTES, CROWD_BYTES + SLACK_BYTES);
    expect_between(stats.allocated_bytes, CROWD_BYTES + 4 * MIB, CROWD_BYTES + 4 * MIB + SLACK_BYTES);
    expect_between(stats.committed_bytes, stats.used_bytes, stats.max_bytes);
    ck_assert_uint_gt(stats.metadata_bytes, 0);
    ck_assert_uint_eq(stats.direct_bytes, 0);

    crowd_check_and_drop(&members);
    lull_collect();
    ck_assert_uint_le(lull_stats_get().used_bytes, SLACK_BYTES);
    ck_assert_uint_le(lull_stats_get().live_bytes, SLACK_BYTES);
}

TEST_UNDER_ALL(live_bytes_follow_a_leak_before_the_first_marking_and_after_it)
{
    start_heap(_i, "-Xms128m -Xmx128m -Xmn1m" UNVERIFIED);
    for (size_t round = 1; round <= 2; round++) {
        crowd_new(5 * MEMBERS, MEMBER_BYTES);
        make_garbage(2 * MIB);
        lull_stats stats = lull_stats_get();
        ck_assert_uint_eq(stats.full_pauses + stats.concurrent_cycles, round - 1);
        expect_between(stats.marked_bytes, (round - 1) * 5 * CROWD_BYTES, (round - 1) * 6 * CROWD_BYTES);
        expect_between(stats.live_bytes, round * 5 * CROWD_BYTES - MIB, round * 5 * CROWD_BYTES + 4 * MIB);
        lull_collect();
    }
}

TEST_UNDER_ALL(live_bytes_leave_out_the_usual_old_garbage)
{
    start_heap(_i, "-Xms128m -Xmx128m -Xmn1m -XX:PretenureSizeThreshold=512k" UNVERIFIED "%s", concurrent_collect(_i));
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 20; i++)
            lull_alloc_bytes(MIB);
        scrub_stack();
        lull_stats stats = lull_stats_get();
        ck_assert_uint_ge(stats.large_bytes, 20 * MIB);
        if (round)
            ck_assert_uint_le(stats.live_bytes, 5 * MIB);
        lull_collect();
    }
}

TEST_UNDER_ALL(each_space_is_reported_and_counted)
{
    start_heap(_i, "-Xmx64m -Xmn20m %s", fixed_sizes(_i));
    crowd survivors = crowd_new(100, MEMBER_BYTES);
    empty_eden(1);
    ck_assert_uint_ge(crowd_count_in(&survivors, LULL_SPACE_SURVIVOR), 100 - STRAYS);
    crowd newborn = crowd_new(MEMBERS, MEMBER_BYTES);
    ck_assert_uint_eq(crowd_count_in(&newborn, LULL_SPACE_EDEN), MEMBERS);
    ck_assert_int_eq(lull_space_of(lull_alloc_bytes(32760)), LULL_SPACE_EDEN);
    ck_assert_int_eq(lull_space_of(lull_alloc_bytes(32761)), LULL_SPACE_LARGE);
    ck_assert_int_eq(lull_space_of(LULL_NEW_FIXED(cell)), LULL_SPACE_OLD);
    ck_assert_int_eq(lull_space_of(LULL_NEW_PERMANENT(cell)), LULL_SPACE_PERMANENT);

    lull_stats stats = lull_stats_get();
    ck_assert_uint_ge(stats.eden_bytes, CROWD_BYTES);
    expect_between(stats.survivor_bytes, (100 - STRAYS) * KIB, 128 * KIB);
    expect_between(stats.copied_bytes, (100 - STRAYS) * KIB, 128 * KIB);
    expect_between(stats.large_bytes, 32761, 36 * KIB);
    ck_assert_uint_ge(stats.old_bytes, CELL_BYTES);
    ck_assert_uint_ge(stats.permanent_bytes, CELL_BYTES);
    ck_assert_uint_eq(stats.used_bytes, stats.eden_bytes + stats.survivor_bytes + stats.old_bytes + stats.large_bytes +
                                            stats.permanent_bytes);
}

TEST_UNDER_ALL(addresses_outside_the_heap_have_no_space_or_node)
{
    start_heap(_i, SMALL_HEAP);
    const void *outside[] = {NULL, "literal", &_i, (void *)UINTPTR_MAX};
    for (size_t i = 0; i < LENGTH_OF(outside); i++) {
        ck_assert_int_eq(lull_space_of(outside[i]), LULL_SPACE_NONE);
        ck_assert_int_eq(lull_node_of(outside[i]), -1);
    }
    expect_between(lull_node_of(LULL_NEW(cell)), 0, lull_stats_get().nodes - 1);
}

TEST_UNDER_ALL(pauses_are_counted_and_their_lengths_recorded)
{
    start_heap(_i, SMALL_HEAP);
    ck_assert_uint_eq(lull_delay_quantile_ns(LULL_DELAY_PAUSE, 0.5), 0);
    empty_eden(5);
    lull_collect();
    lull_stats stats = lull_stats_get();
    ck_assert_uint_eq(stats.young_pauses, 5);
    ck_assert_uint_eq(stats.full_pauses, 1);
    ck_assert_uint_eq(stats.pauses, 6);
    ck_assert_uint_eq(stats.mixed_pauses + stats.concurrent_cycles + stats.evacuation_failures, 0);
    expect_between(stats.total_pause_ns, stats.longest_pause_ns + 1, 6 * stats.longest_pause_ns);

    uint64_t longest = lull_delay_quantile_ns(LULL_DELAY_PAUSE, 1);
    expect_between(longest, stats.longest_pause_ns * 95 / 100, stats.longest_pause_ns * 105 / 100);
    expect_between(lull_delay_quantile_ns(LULL_DELAY_PAUSE, 0.5), 1, longest);
    ck_assert_uint_eq(lull_delays_within(LULL_DELAY_PAUSE, 0), 0);
    ck_assert_uint_eq(lull_delays_within(LULL_DELAY_PAUSE, 2 * longest), 6);
    ck_assert_uint_eq(lull_delays_within(LULL_DELAY_STALL, UINT64_MAX), stats.stalls);
}

TEST_UNDER(pauses_over_the_target_are_counted, G1, PARALLEL_SERIAL_OLD)
{
    start_heap(_i, "-Xmx32m -Xmn8m -XX:MaxGCPauseMillis=1000000");
    cell *list = list_new(100000);
    lull_collect();
    ck_assert_uint_eq(lull_stats_get().missed_pauses, 0);
    ck_assert_int_eq(lull_set_option("-XX:MaxGCPauseMillis=0.01"), 0);
    lull_collect();
    ck_assert_uint_eq(lull_stats_get().missed_pauses, 1);
    lull_keep_alive(list);
}

TEST_ONCE(programs_built_for_other_struct_sizes_get_what_fits)
{
    start_heap(G1, SMALL_HEAP);
    struct {
        lull_stats known;
        uint64_t added_later;
    } stats;
    memset(&stats, 0xFF, sizeof stats);
    lull_stats_read(&stats.known, offsetof(lull_stats, allocated_bytes));
    ck_assert_uint_eq(stats.known.max_bytes, 32 * MIB);
    ck_assert_uint_eq(stats.known.allocated_bytes, UINT64_MAX);
    lull_stats_read(&stats.known, sizeof stats);
    ck_assert_uint_eq(stats.added_later, 0);

    lull_node_stats node = {.allocated_bytes = UINT64_MAX};
    lull_node_stats_read(0, &node, offsetof(lull_node_stats, allocated_bytes));
    ck_assert_uint_gt(node.max_bytes, 0);
    ck_assert_uint_eq(node.allocated_bytes, UINT64_MAX);
    node = lull_node_stats_get((unsigned)stats.known.nodes);
    ck_assert_mem_eq(&node, &(lull_node_stats){0}, sizeof node);
}

Suite *test_suite(void)
{
    return registered_suite("stats");
}
