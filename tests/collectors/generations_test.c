/* The options of the generational policy, each by its effect. */
#include "tests/harness/product.h"

enum { MEMBER_BYTES = 1016 }; /* 1 KiB with its header */

static uint64_t young_pauses_for(size_t garbage_bytes)
{
    make_garbage(garbage_bytes);
    return lull_stats_get().young_pauses;
}

TEST_UNDER_ALL(xmn_sizes_the_young_generation)
{
    for (size_t young = 5; young <= 20; young *= 4) {
        start_heap(_i, "-Xms64m -Xmx64m -Xmn%zum -XX:NewRatio=50 %s", young, fixed_sizes(_i));
        size_t eden = young * 8 / 10;
        expect_between(young_pauses_for(65 * MIB), 64 / eden, 64 / eden + 1);
        ck_assert_uint_eq(lull_stats_get().eden_capacity_bytes, eden * MIB);
        ck_assert_uint_eq(lull_stats_get().survivor_capacity_bytes, young * MIB / 10);
        stop_heap();
    }
}

TEST_UNDER(new_ratio_sizes_the_young_generation, PARALLEL, SERIAL)
{
    for (size_t ratio = 2; ratio <= 11; ratio += 9) {
        start_heap(_i, "-Xms60m -Xmx60m -XX:NewRatio=%zu %s", ratio, fixed_sizes(_i));
        size_t eden = 48 / (ratio + 1);
        expect_between(young_pauses_for(65 * MIB), 64 / eden, 64 / eden + 1);
        stop_heap();
    }
}

TEST_UNDER(new_ratio_caps_an_eden_that_follows_a_target, G1, CMS_SERIAL_YOUNG)
{
    start_heap(_i, "-Xms64m -Xmx64m -XX:NewRatio=63 -XX:MaxGCPauseMillis=1000");
    ck_assert_uint_ge(young_pauses_for(33 * MIB), 32);
    ck_assert_uint_le(lull_stats_get().eden_capacity_bytes, MIB);
}

TEST_UNDER_ALL(survivor_ratio_decides_what_overflows)
{
    enum { COUNT = 2000 };
    for (size_t ratio = 2; ratio <= 8; ratio += 6) {
        start_heap(_i, "-Xms40m -Xmx40m -Xmn10m -XX:SurvivorRatio=%zu %s", ratio, fixed_sizes(_i));
        crowd members = crowd_new(COUNT, MEMBER_BYTES);
        empty_eden(1);
        size_t room = 10 * KIB / (ratio + 2), fitting = room < COUNT ? room : COUNT;
        ck_assert_uint_eq(lull_stats_get().survivor_capacity_bytes, room * KIB);
        expect_between(crowd_count_in(&members, LULL_SPACE_SURVIVOR), fitting * 3 / 4, fitting);
        expect_between(crowd_count_in(&members, LULL_SPACE_OLD) + STRAYS, COUNT - fitting, COUNT - fitting * 3 / 4);
        crowd_check_and_drop(&members);
        stop_heap();
    }
}

/* The number of the young pause that promotes most of a new crowd, or `limit` if none before it does. */
static size_t pauses_until_promotion(size_t count, size_t limit)
{
    crowd members = crowd_new(count, MEMBER_BYTES);
    size_t pauses = 0;
    for (; pauses < limit && crowd_count_in(&members, LULL_SPACE_OLD) < count / 2; pauses++)
        empty_eden(1);
    crowd_check_and_drop(&members);
    return pauses;
}

TEST_UNDER_ALL(max_tenuring_threshold_is_the_pauses_that_an_object_stays_young)
{
    static const size_t thresholds[] = {0, 1, 4, 15};
    for (size_t i = 0; i < LENGTH_OF(thresholds); i++) {
        start_heap(_i, "-Xmx32m -Xmn5m -XX:MaxTenuringThreshold=%zu %s", thresholds[i], fixed_sizes(_i));
        ck_assert_uint_eq(pauses_until_promotion(100, 20), thresholds[i] + 1);
        ck_assert_uint_eq(lull_stats_get().tenuring_threshold, thresholds[i]);
        ck_assert_uint_ge(lull_stats_get().promoted_bytes, (100 - STRAYS) * KIB);
        stop_heap();
    }
}

TEST_UNDER_ALL(target_survivor_ratio_lowers_the_threshold)
{
    /* The crowd takes 30% of a survivor space. */
    for (size_t percent = 20; percent <= 40; percent += 20) {
        start_heap(_i, "-Xmx40m -Xmn10m -XX:MaxTenuringThreshold=5 -XX:TargetSurvivorRatio=%zu %s" LOGGED, percent,
                   fixed_sizes(_i));
        ck_assert_uint_eq(pauses_until_promotion(307, 20), percent < 30 ? 2 : 6);
        const char *log = stop_heap();
        expect_between(first_number(log, "Desired survivor size ([0-9]+) bytes"), MIB * percent / 100 - 100,
                       MIB * percent / 100 + 100);
        ck_assert_int_eq(count_matches(log, "new threshold 1 \\(max threshold 5\\)") > 0, percent < 30);
    }
}

TEST_UNDER_ALL(pretenure_size_threshold_sends_larger_objects_to_old)
{
    start_heap(_i, SMALL_HEAP);
    ck_assert_int_eq(lull_space_of(lull_alloc_bytes(2000)), LULL_SPACE_EDEN);
    stop_heap();

    start_heap(_i, SMALL_HEAP "-XX:PretenureSizeThreshold=1k");
    crowd smaller = crowd_new(100, 900), larger = crowd_new(100, 1100);
    ck_assert_uint_eq(crowd_count_in(&smaller, LULL_SPACE_EDEN), 100);
    ck_assert_uint_eq(crowd_count_in(&larger, LULL_SPACE_OLD), 100);
    /* Also when there is room for the object in the thread's buffer. */
    size_t old = 0;
    for (int i = 0; i < 100; i++)
        old += lull_space_of(LULL_NEW_SIZED(cell, i % 2 * 1100)) == LULL_SPACE_OLD;
    ck_assert_uint_eq(old, 50);
    shake_heap();
    crowd_check_and_drop(&larger);
}

/* Leaves the old generation with less room than a full eden takes. */
static crowd start_with_little_old_room(int collector, char handle_failure)
{
    start_heap(collector,
               "-Xms20m -Xmx20m -Xmn10m -XX:PretenureSizeThreshold=512k -XX:%cHandlePromotionFailure %s" LOGGED,
               handle_failure, fixed_sizes(collector));
    return crowd_new(6, MIB - 8);
}

TEST_UNDER(the_strict_promotion_guarantee_makes_the_pause_a_full_one, CMS, SERIAL)
{
    crowd old = start_with_little_old_room(_i, '-');
    empty_eden(1);
    ck_assert_uint_eq(lull_stats_get().young_pauses, 0);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 1);
    crowd_check_and_drop(&old);
    lull_collect();
    empty_eden(1);
    ck_assert_uint_eq(lull_stats_get().young_pauses, 1);
}

TEST_UNDER(handle_promotion_failure_trusts_the_average_and_survives_a_wrong_guess, CMS, SERIAL)
{
    crowd old = start_with_little_old_room(_i, '+');
    empty_eden(2);
    ck_assert_uint_eq(lull_stats_get().young_pauses, 2);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
    crowd young = crowd_new(9000, MEMBER_BYTES);
    ck_assert_uint_ge(lull_stats_get().full_pauses, 1);
    crowd_check_and_drop(&young);
    crowd_check_and_drop(&old);
    expect_text(stop_heap(), "Promotion failed$", "Pause Full");
}

TEST_UNDER(a_large_average_promotion_makes_the_pause_a_full_one, PARALLEL, SERIAL)
{
    start_heap(_i, "-Xms20m -Xmx20m -Xmn5m -XX:MaxTenuringThreshold=0 %s" LOGGED, fixed_sizes(_i));
    while (lull_stats_get().full_pauses == 0) {
        crowd members = crowd_new(3500, MEMBER_BYTES);
        empty_eden(1);
        crowd_check_and_drop(&members);
    }
    expect_no_text(stop_heap(), "Promotion failed");
}

TEST_UNDER_ALL(disable_explicit_gc_makes_collect_do_nothing)
{
    start_heap(_i, SMALL_HEAP "-XX:+DisableExplicitGC %s", concurrent_collect(_i));
    make_garbage(MIB);
    lull_collect();
    ck_assert_uint_eq(lull_stats_get().pauses, 0);
    ck_assert_uint_ge(lull_stats_get().used_bytes, MIB);
}

TEST_UNDER_ALL(explicit_gc_invokes_concurrent_where_there_is_a_cycle)
{
    capture(STDERR_FILENO);
    start_heap(_i, SMALL_HEAP "-XX:+ExplicitGCInvokesConcurrent");
    lull_collect();
    ck_assert_uint_eq(lull_stats_get().concurrent_cycles, is_concurrent(_i));
    ck_assert_uint_eq(lull_stats_get().full_pauses, !is_concurrent(_i));
    ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), "warning: .*ExplicitGCInvokesConcurrent"),
                      !is_concurrent(_i));
}

TEST_UNDER_ALL(an_option_of_another_collector_gets_one_warning)
{
    capture(STDERR_FILENO);
    start_heap(_i, SMALL_HEAP "-XX:InitiatingHeapOccupancyPercent=30 -XX:CMSInitiatingOccupancyFraction=60 "
                              "-XX:CMSInitiatingOccupancyFraction=70 -XX:-UseAdaptiveSizePolicy");
    const char *errors = captured(STDERR_FILENO);
    ck_assert_uint_eq(count_matches(errors, "warning: .*InitiatingHeapOccupancyPercent"), _i != G1);
    ck_assert_uint_eq(count_matches(errors, "warning: .*CMSInitiatingOccupancyFraction"),
                      _i != CMS && _i != CMS_SERIAL_YOUNG);
    ck_assert_uint_eq(count_matches(errors, "warning: .*UseAdaptiveSizePolicy"),
                      _i != PARALLEL && _i != PARALLEL_SERIAL_OLD);
}

Suite *test_suite(void)
{
    return registered_suite("generations");
}
