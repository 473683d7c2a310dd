/* Parallel alone: adaptive sizing and the overhead limit. Each goal is either beyond any machine or met by all. */
#include "tests/harness/product.h"

#define HEAP " -Xms32m -Xmx128m" UNVERIFIED LOGGED
#define IMPOSSIBLE_PAUSE " -XX:MaxGCPauseMillis=0.01 "
#define IMPOSSIBLE_THROUGHPUT " -XX:GCTimeRatio=1000000 "
#define DECISION "gc,lull,ergo *\\] GC\\([0-9]+\\) .*: "

/* The size of eden after some pauses, in percent of its size before. */
static uint64_t eden_percent_after_pauses(int collector, const char *options)
{
    start_heap(collector, HEAP "%s", options);
    uint64_t before = lull_stats_get().eden_capacity_bytes;
    for (int pause = 0; pause < 8; pause++) {
        cell *survivors = list_new(5000);
        empty_eden(1);
        ck_assert(list_intact(survivors, 5000));
    }
    return lull_stats_get().eden_capacity_bytes * 100 / before;
}

TEST_UNDER(the_pause_goal_comes_first_and_shrinks_eden, PARALLEL, PARALLEL_SERIAL_OLD)
{
    ck_assert_uint_lt(eden_percent_after_pauses(_i, IMPOSSIBLE_PAUSE IMPOSSIBLE_THROUGHPUT), 80);
    expect_text(stop_heap(), DECISION "pause goal$");
}

TEST_UNDER(the_throughput_goal_comes_next_and_grows_eden, PARALLEL, PARALLEL_SERIAL_OLD)
{
    ck_assert_uint_gt(eden_percent_after_pauses(_i, "-XX:MaxGCPauseMillis=100000" IMPOSSIBLE_THROUGHPUT), 120);
    const char *log = stop_heap();
    expect_text(log, DECISION "throughput goal$");
    expect_no_text(log, DECISION "pause goal$");
}

TEST_UNDER(with_both_goals_met_the_footprint_shrinks, PARALLEL, PARALLEL_SERIAL_OLD)
{
    ck_assert_uint_lt(eden_percent_after_pauses(_i, "-XX:GCTimeRatio=0"), 100);
    const char *log = stop_heap();
    expect_text(log, DECISION "footprint$");
    expect_no_text(log, DECISION "pause goal$");
}

TEST_UNDER(without_the_adaptive_policy_sizes_stay, PARALLEL, PARALLEL_SERIAL_OLD)
{
    ck_assert_uint_eq(eden_percent_after_pauses(_i, "-XX:-UseAdaptiveSizePolicy" IMPOSSIBLE_THROUGHPUT), 100);
    expect_no_text(stop_heap(), DECISION "(pause goal|throughput goal|footprint)$");
}

TEST_UNDER(the_policy_moves_the_tenuring_threshold, PARALLEL, PARALLEL_SERIAL_OLD)
{
    start_heap(_i, HEAP IMPOSSIBLE_PAUSE);
    uint64_t before = lull_stats_get().tenuring_threshold;
    cell *survivors = list_new(2000);
    empty_eden(5);
    ck_assert_uint_lt(lull_stats_get().tenuring_threshold, before);
    ck_assert(list_intact(survivors, 2000));
    expect_text(stop_heap(), "gc,lull,ergo *\\] GC\\([0-9]+\\) .*[Tt]enuring.*: pause goal$");
}

/* With under 2% of the heap free, garbage causes one full pause after another and nothing else takes any time. */
TEST_UNDER(the_overhead_limit_ends_futile_full_pauses, PARALLEL, PARALLEL_SERIAL_OLD)
{
    for (int limit = 0; limit <= 1; limit++) {
        start_heap(_i, "-Xms16m -Xmx16m -XX:%cUseGCOverheadLimit" UNVERIFIED, "-+"[limit]);
        capture(STDERR_FILENO);
        cell *list = list_new(16 * MIB * 985 / 1000 / CELL_BYTES);
        uint64_t goal = lull_stats_get().full_pauses + (limit ? 100 : 8);
        bool refused = false;
        while (!refused && lull_stats_get().full_pauses < goal)
            refused = !lull_alloc_bytes(16 * KIB);
        ck_assert_int_eq(refused, limit);
        ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), "[Oo]verhead"), limit);
        ck_assert(list_intact(list, list->value));
        stop_heap();
    }
}

Suite *test_suite(void)
{
    return registered_suite("parallel");
}
