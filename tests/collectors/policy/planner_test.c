/* The planner against a simulated program and machine, whose true prices it has to learn. */
#include "collectors/policy/planner.h"
#include "tests/harness/objects.h"
#include "tests/harness/registry.h"

#define MEBIBYTE 1048576.0

enum { WARM_UP = 60, PAUSES = 2000 };

static const double targets[] = {0.5e6, 1e6, 5e6, 20e6};
enum { TARGETS = sizeof targets / sizeof *targets };

typedef struct world {
    planner plan;
    pause_goal goal;
    double survival, structure_bytes; /* a share of eden survives, and a part of a structure that is being built */
    double allocation_rate, slowness, jitter;
    double fixed_time, fiber_words_per_byte;
    uint64_t seed;
} world;

typedef struct outcome {
    unsigned misses;
    double longest, mean, mean_eden, overhead;
} outcome;

static world world_new(double target, double survival)
{
    return (world){planner_new(), {.target = target}, survival, .allocation_rate = 0.5, .slowness = 1, .seed = 1};
}

static double chance(world *simulated)
{
    return (double)random_below(&simulated->seed, 1000000) / 1e6;
}

static outcome simulate(world *simulated, unsigned pauses)
{
    outcome seen = {0};
    for (unsigned i = 0; i < pauses; i++) {
        double eden = planner_young_bytes(&simulated->plan, simulated->goal);
        double built = chance(simulated) < 0.25 ? chance(simulated) * simulated->structure_bytes : 0;
        double bytes = MIN(eden, eden * simulated->survival + built), objects = bytes / 56;
        double stretch = simulated->slowness * (1 + simulated->jitter * (2 * chance(simulated) - 1));
        double words = eden * simulated->fiber_words_per_byte;
        double duration = simulated->fixed_time + (20000 + 0.1 * bytes + 22 * objects + words) * stretch;
        planner_observe(
            &simulated->plan,
            &(pause_sample){
                .young_bytes = eden,
                .young_work =
                    {{[COST_PAUSE] = 1, [COST_BYTE] = bytes, [COST_OBJECT] = objects, [COST_FIBER_WORD] = words}},
                .fixed_time = simulated->fixed_time,
                .duration = duration,
                .target = simulated->goal.target,
                .time_since_last = eden / simulated->allocation_rate});
        seen.misses += duration > simulated->goal.target;
        seen.longest = MAX(seen.longest, duration);
        seen.mean += duration / pauses;
        seen.mean_eden += eden / pauses;
    }
    seen.overhead = seen.mean / (seen.mean + seen.mean_eden / simulated->allocation_rate);
    return seen;
}

TEST_EACH(steady_load_never_misses_and_does_not_fill_the_target, TARGETS * 3)
{
    static const double survivals[] = {0.05, 0.4, 1};
    world simulated = world_new(targets[_i / 3], survivals[_i % 3]);
    outcome seen = simulate(&simulated, PAUSES);
    ck_assert_uint_eq(seen.misses, 0);
    ck_assert_double_lt(seen.mean, simulated.goal.target / 2);
    ck_assert_double_gt(seen.mean, simulated.goal.target / 50);
}

TEST_EACH(the_prediction_comes_within_five_percent, TARGETS)
{
    world simulated = world_new(targets[_i], 0.3);
    simulated.slowness = 3;
    simulate(&simulated, WARM_UP);
    double predicted = planner_predict_young(&simulated.plan, planner_young_bytes(&simulated.plan, simulated.goal), 0);
    ck_assert_double_eq_tol(predicted / simulate(&simulated, 1).mean, 1, 0.05);
}

TEST_EACH(a_jump_in_survival_costs_a_fast_allocator_one_pause, TARGETS)
{
    world simulated = world_new(targets[_i], 0.01);
    simulated.allocation_rate = 4;
    simulate(&simulated, PAUSES);
    simulated.survival = 1;
    outcome seen = simulate(&simulated, PAUSES);
    ck_assert_uint_le(seen.misses, 1);
    ck_assert_double_lt(seen.longest, 10 * simulated.goal.target);
}

TEST_EACH(a_jump_in_survival_costs_a_slow_allocator_nothing, TARGETS)
{
    world simulated = world_new(targets[_i], 0.01);
    simulated.allocation_rate = 0.1;
    simulate(&simulated, PAUSES);
    simulated.survival = 1;
    ck_assert_uint_eq(simulate(&simulated, PAUSES).misses, 0);
}

TEST_EACH(a_machine_that_slows_down_is_learnt_in_a_few_pauses, TARGETS)
{
    world simulated = world_new(targets[_i], 0.5);
    simulate(&simulated, WARM_UP);
    simulated.slowness = 8;
    ck_assert_uint_le(simulate(&simulated, WARM_UP).misses, 8);
    ck_assert_uint_eq(simulate(&simulated, PAUSES).misses, 0);
}

TEST_EACH(jittery_load_misses_less_than_one_pause_in_a_hundred, TARGETS)
{
    world simulated = world_new(targets[_i], 0.02);
    simulated.jitter = 0.4;
    simulated.structure_bytes = 12 * MEBIBYTE;
    simulated.allocation_rate = 4;
    ck_assert_uint_lt(simulate(&simulated, PAUSES).misses, PAUSES / 100);
}

TEST_ONCE(a_structure_that_fills_a_small_eden_does_not_keep_it_small)
{
    world simulated = world_new(10e6, 1);
    simulated.allocation_rate = 4;
    double small = simulate(&simulated, WARM_UP).mean_eden;
    simulated.survival = 0;
    simulated.structure_bytes = 12 * MEBIBYTE;
    ck_assert_double_lt(small, simulated.structure_bytes);
    simulate(&simulated, WARM_UP);
    ck_assert_double_gt(simulate(&simulated, WARM_UP).mean_eden, 4 * simulated.structure_bytes);
}

TEST_EACH(a_target_that_is_out_of_reach_leaves_pauses_a_tenth_of_the_time, TARGETS * 2)
{
    world simulated = world_new(targets[_i / 2], 0.01);
    simulated.allocation_rate = 4;
    simulated.fixed_time = simulated.goal.target * (_i % 2 ? 20 : 1.1);
    simulate(&simulated, WARM_UP);
    ck_assert(planner_is_out_of_reach(&simulated.plan, simulated.goal));
    ck_assert_double_eq_tol(simulate(&simulated, PAUSES).overhead, 0.1, 0.005);
    simulated.fixed_time = 0;
    ck_assert_uint_le(simulate(&simulated, PAUSES).misses, PLANNER_RECENT);
}

TEST_EACH(fixed_costs_within_the_target_leave_the_rest_to_eden, TARGETS)
{
    world simulated = world_new(targets[_i], 0.3);
    simulated.fixed_time = 0.6 * simulated.goal.target;
    simulate(&simulated, WARM_UP);
    outcome seen = simulate(&simulated, PAUSES);
    ck_assert_uint_eq(seen.misses, 0);
    ck_assert_double_gt(seen.mean, 0.75 * simulated.goal.target);
}

TEST_ONCE(one_late_thread_does_not_put_the_target_out_of_reach)
{
    world simulated = world_new(1e6, 0.3);
    for (int round = 0; round < 10; round++) {
        simulated.fixed_time = round % 3 ? 0 : 100e6;
        simulate(&simulated, 1);
        ck_assert(!planner_is_out_of_reach(&simulated.plan, simulated.goal));
    }
}

TEST_EACH(fibers_that_run_between_pauses_count_toward_eden, TARGETS)
{
    world simulated = world_new(targets[_i], 0.01);
    simulated.fiber_words_per_byte = 1;
    simulate(&simulated, WARM_UP);
    ck_assert_uint_eq(simulate(&simulated, PAUSES).misses, 0);
}

TEST_ONCE(the_interval_bounds_the_share_of_time_in_pauses)
{
    world simulated = world_new(5e6, 0.1);
    simulated.allocation_rate = 1;
    ck_assert_double_gt(simulate(&simulated, PAUSES).overhead, 0.04);
    simulated.survival = 0;
    simulated.structure_bytes = 4 * MEBIBYTE;
    simulated.goal.interval = 500e6;
    simulate(&simulated, WARM_UP);
    ck_assert_double_lt(simulate(&simulated, PAUSES).overhead, 0.0125);
}

TEST_ONCE(a_looser_target_affords_more_old_regions_and_emptier_ones_come_first)
{
    planner plan = planner_new();
    ck_assert_double_gt(planner_old_budget(&plan, (pause_goal){.target = 10e6}, 2e5),
                        10 * planner_old_budget(&plan, (pause_goal){.target = 1e6}, 2e5));
    ck_assert_uint_lt(planner_rank_region(&plan, 262144, 20000, 100), planner_rank_region(&plan, 262144, 120000, 600));
    ck_assert_uint_lt(planner_rank_region(&plan, 262144, 60000, 10), planner_rank_region(&plan, 262144, 60000, 2000));
    ck_assert_uint_lt(planner_rank_region(&plan, 262144, 262144, 16384), PLANNER_RANKS);
}

TEST_ONCE(holes_count_for_less_while_promotion_takes_whole_regions)
{
    ck_assert(planner_region_pays(0.15, 0.8, NEED_NONE));
    ck_assert(!planner_region_pays(0.45, 0.5, NEED_NONE));
    ck_assert(planner_region_pays(0.45, 0.5, NEED_STEADY));
    ck_assert(!planner_region_pays(0.6, 0.35, NEED_STEADY));
}

Suite *test_suite(void)
{
    return registered_suite("planner");
}
