/* NewSize, MaxNewSize and SoftMaxHeapSize in a running heap. */
#include "tests/harness/product.h"

TEST_UNDER_ALL(eden_stays_under_its_cap)
{
    start_heap(_i, "-Xms128m -Xmx128m -XX:MaxNewSize=2m" UNVERIFIED);
    for (int pause = 0; pause < 20; pause++) {
        expect_between(lull_stats_get().eden_capacity_bytes, 1, 2 * MIB);
        empty_eden(1);
    }
}

TEST_UNDER(eden_follows_the_target_down_to_its_floor, G1, PARALLEL)
{
    start_heap(_i, "-Xms128m -Xmx128m -XX:NewSize=4m -XX:MaxNewSize=64m -XX:MaxGCPauseMillis=0.001" UNVERIFIED);
    for (int pause = 0; pause < 12; pause++) {
        ck_assert_uint_ge(lull_stats_get().eden_capacity_bytes, 3 * MIB);
        empty_eden(1);
    }
    ck_assert_uint_le(lull_stats_get().eden_capacity_bytes, 4 * MIB);
}

static void turn_over(lull_array *kept, size_t slots, size_t bytes)
{
    for (size_t i = 0; i < bytes / KIB; i++)
        lull_array_set(kept, i % slots, lull_alloc_bytes(1016));
}

TEST_UNDER_ALL(the_heap_passes_its_soft_limit_only_for_live_data_and_comes_back)
{
    start_heap(_i, "-Xms8m -Xmx256m -XX:SoftMaxHeapSize=24m" UNVERIFIED);
    lull_array *kept = lull_array_new(40 * KIB);
    turn_over(kept, 14 * KIB, 14 * MIB);
    lull_collect();
    lull_collect();
    /* Without the limit, it would be more than twice the live data. */
    expect_between(lull_stats_get().committed_bytes, 14 * MIB, 27 * MIB);

    turn_over(kept, 40 * KIB, 40 * MIB);
    lull_collect();
    expect_between(lull_stats_get().committed_bytes, 60 * MIB, 69 * MIB);

    for (size_t i = 26 * KIB; i < 40 * KIB; i++)
        lull_array_set(kept, i, NULL);
    lull_collect();
    expect_between(lull_stats_get().committed_bytes, 39 * MIB, 46 * MIB);
    lull_keep_alive(kept);
}

Suite *test_suite(void)
{
    return registered_suite("size bounds");
}
