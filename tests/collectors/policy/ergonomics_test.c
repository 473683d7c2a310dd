/* The sizing rules and tenuring, against a simulated heap. */
#include "collectors/policy/ergonomics.h"
#include "support/options/options.h"
#include "tests/harness/product.h"

typedef struct simulation {
    options options;
    plan plan;
    ergonomics rules;
    heap_sample heap;
    size_t bytes_by_age[AGES], survived_by_age[AGES];
    size_t live_bytes;               /* what a collection of the old generation leaves */
    double survival, survival_again; /* of eden, and of survivors */
    size_t lifetime;                 /* if not 0, the survivors die after so many bytes of allocation */
    double mark_time;
    size_t hole_bytes; /* that a cycle leaves */
    size_t young_pauses, missed_pauses, old_collections, copied_bytes, promoted_bytes, whole_promotions;
    uint64_t paused, seed;
} simulation;

static const struct {
    const char *option;
    plan (*plan)(const options *);
} collectors[] = {{"-XX:+UseG1GC", plan_g1},
                  {"-XX:+UseConcMarkSweepGC", plan_cms},
                  {"-XX:+UseParallelGC", plan_parallel},
                  {"-XX:+UseSerialGC", plan_serial}};

enum { SIMULATED_G1, SIMULATED_CMS, SIMULATED_PARALLEL, SIMULATED_SERIAL, SIMULATED };

static void settle(simulation *run)
{
    heap_sample *heap = &run->heap;
    heap->young_region_bytes = round_up(sample_young_bytes(heap), run->options.region_bytes);
    heap->free_bytes = less_or_zero(run->options.max_heap_bytes, heap->tenured_bytes + heap->young_region_bytes);
}

static void begin(simulation *run, int collector, const char *text)
{
    *run = (simulation){.heap = {.now = 1, .threads = 1}, .mark_time = 1e7, .seed = 1};
    ck_assert_msg(
        options_parse(&run->options, collectors[collector].option, text, &(machine_facts){16ULL << 30, 2, .nodes = 1}),
        "%s", lull_last_error());
    run->plan = collectors[collector].plan(&run->options);
    settle(run);
    ergonomics_init(&run->rules, &run->plan, &run->options, &run->heap);
}

static void collect_old(simulation *run)
{
    run->old_collections++;
    run->heap.tenured_bytes = MIN(run->heap.tenured_bytes, run->live_bytes);
    settle(run);
    if (!run->plan.marks_concurrently) {
        ergonomics_after_full_pause(&run->rules, &run->heap, run->heap.tenured_bytes, 1e6, 1e9, true);
        return;
    }
    heap_sample swept = run->heap;
    swept.hole_bytes = MIN(run->hole_bytes, swept.free_bytes);
    swept.free_bytes -= swept.hole_bytes;
    ergonomics_after_sweep(&run->rules, &swept,
                           &(sweep_outcome){false, false, swept.tenured_bytes, run->mark_time, 1e5});
    ergonomics_renew(&run->rules, &run->heap);
}

static double survival_at(const simulation *run, unsigned age)
{
    if (!run->lifetime)
        return age ? run->survival_again : run->survival;
    double edens = (double)run->lifetime / (double)run->heap.eden_bytes, alive = clamp(edens - age, 0, 1);
    return age ? alive / clamp(edens - age + 1, 1e-9, 1) : alive * run->survival;
}

/* Ages the survivors. Returns the bytes that were promoted. */
static size_t age_survivors(simulation *run, size_t *survived)
{
    const limits *limits = &run->rules.limits;
    size_t promoted = 0, kept = 0, *ages = run->bytes_by_age;
    ages[0] = run->heap.eden_bytes;
    for (unsigned age = AGES; age--;) {
        size_t bytes = (size_t)((double)ages[age] * survival_at(run, age));
        size_t staying = age < limits->tenuring_threshold ? MIN(bytes, limits->survivor_capacity - kept) : 0;
        *survived += run->survived_by_age[age] = bytes;
        ages[age] = 0;
        ages[MIN(age + 1, AGES - 1)] = staying;
        kept += staying;
        promoted += bytes - staying;
    }
    run->heap.survivor_bytes = kept;
    return promoted;
}

/* Fills eden at a byte a nanosecond, and pauses at two nanoseconds for each byte copied, or a twentieth of one for
 * each that is promoted whole. */
static void fill_and_pause(simulation *run)
{
    heap_sample *heap = &run->heap;
    const limits *limits = &run->rules.limits;
    heap->eden_bytes = limits->eden_budget;
    heap->now += heap->eden_bytes;
    settle(run);
    if (heap->tenured_bytes >= limits->cycle_start_bytes ||
        (run->plan.has_generations && !ergonomics_secure_promotion(&run->rules, heap, sample_young_bytes(heap), 0)))
        collect_old(run);

    size_t young = sample_young_bytes(heap), survived = 0;
    young_outcome outcome = {.was_traced = !ergonomics_promotes_whole(&run->rules, heap),
                             .survival = {young, run->survived_by_age, run->bytes_by_age},
                             .promoted_bytes = young};
    if (outcome.was_traced) {
        outcome.promoted_bytes = age_survivors(run, &survived);
    } else {
        memset(run->bytes_by_age, 0, sizeof run->bytes_by_age);
        heap->survivor_bytes = 0;
        run->whole_promotions++;
    }
    double copied = (double)survived;
    outcome.duration = 30e3 + (outcome.was_traced ? 2 * copied : (double)young / 20);
    outcome.costs =
        (pause_sample){.young_bytes = (double)young,
                       .young_work = {{[COST_PAUSE] = 1, [COST_BYTE] = copied, [COST_OBJECT] = copied / 32}},
                       .duration = outcome.duration,
                       .target = ergonomics_goal(&run->rules).target,
                       .time_since_last = (double)heap->eden_bytes};
    run->young_pauses++;
    run->paused = (uint64_t)outcome.duration;
    run->missed_pauses += outcome.duration > outcome.costs.target;
    run->copied_bytes += survived;
    run->promoted_bytes += outcome.promoted_bytes;
    heap->now += run->paused;
    heap->tenured_bytes += outcome.promoted_bytes;
    heap->inflow_bytes += outcome.promoted_bytes;
    heap->eden_bytes = 0;
    settle(run);
    ergonomics_after_young_pause(&run->rules, heap, &outcome);
}

static void run_for(simulation *run, size_t pauses, double survival, double survival_again)
{
    run->survival = survival;
    run->survival_again = survival_again;
    while (pauses--)
        fill_and_pause(run);
}

TEST_EACH(the_limits_stay_within_the_heap_whatever_survives, SIMULATED)
{
    simulation run;
    begin(&run, _i, "-Xms8m -Xmx256m");
    const limits *limits = &run.rules.limits;
    size_t broken = 0;
    for (int step = 0; step < 3000; step++) {
        if (step % 50 == 0) {
            run.live_bytes = random_below(&run.seed, 150 * MIB);
            run.survival = (double)random_below(&run.seed, 101) / 100;
            run.survival_again = (double)random_below(&run.seed, 101) / 100;
        }
        size_t capacity = limits->capacity;
        fill_and_pause(&run);
        broken += limits->capacity < capacity || limits->capacity > 256 * MIB || !limits->eden_budget ||
                  limits->eden_budget > run.heap.free_bytes || run.heap.tenured_bytes > 256 * MIB ||
                  limits->tenuring_threshold > run.options.max_tenuring_threshold;
    }
    ck_assert_uint_eq(broken, 0);
    ck_assert_uint_gt(run.old_collections, 0);
}

TEST_EACH(the_heap_grows_to_twice_its_live_data_and_shrinks_after_a_spike, SIMULATED)
{
    simulation run;
    begin(&run, _i, "-Xms8m -Xmx1g");
    run.live_bytes = 200 * MIB;
    while (run.heap.tenured_bytes < run.live_bytes)
        run_for(&run, 1, 1, 1);
    collect_old(&run);
    expect_between(run.rules.limits.capacity, 400 * MIB, 1024 * MIB);
    ck_assert(!ergonomics_spike_has_passed(&run.rules, 0));

    run.live_bytes = 10 * MIB;
    run_for(&run, 70, 0, 0);
    collect_old(&run);
    ck_assert(ergonomics_spike_has_passed(&run.rules, 0));
    ck_assert(ergonomics_shrink(&run.rules, &run.heap, SHRINK_AFTER_MARKING));
    expect_between(run.rules.limits.capacity, 20 * MIB, 32 * MIB);
    ck_assert(!ergonomics_spike_has_passed(&run.rules, 0));
}

TEST_EACH(plain_memory_gets_less_room_unless_the_program_sets_a_limit, 2)
{
    simulation run;
    begin(&run, SIMULATED_G1, _i ? "-Xms8m -Xmx1g" : "-Xms8m");
    run.heap.has_plain = true;
    ergonomics_renew(&run.rules, &run.heap);
    run.live_bytes = run.heap.tenured_bytes = 200 * MIB;
    collect_old(&run);
    expect_between(run.rules.limits.capacity, (_i ? 400 : 325) * MIB, (_i ? 402 : 327) * MIB);
}

TEST_EACH(eden_follows_the_pause_target, SIMULATED_PARALLEL + 1)
{
    size_t edens[2];
    for (int loose = 0; loose < 2; loose++) {
        simulation run;
        begin(&run, _i, loose ? "-Xms1g -Xmx1g -XX:MaxGCPauseMillis=20" : "-Xms1g -Xmx1g -XX:MaxGCPauseMillis=1");
        run_for(&run, 200, 0.1, 0.1);
        ck_assert_uint_le(run.paused, loose ? 20000000 : 1000000);
        edens[loose] = run.rules.limits.eden_budget;
    }
    ck_assert_uint_gt(edens[1], 4 * edens[0]);
}

TEST_EACH(a_given_young_size_is_kept, SIMULATED)
{
    simulation run;
    begin(&run, _i, "-Xmx256m -Xmn10m");
    run_for(&run, 100, 0.05, 0.5);
    ck_assert_uint_eq(run.rules.limits.young_bytes, 10 * MIB);
    ck_assert_uint_eq(run.rules.limits.eden_budget, 8 * MIB);
}

TEST_ONCE(survivors_that_die_soon_are_never_promoted)
{
    simulation run;
    begin(&run, SIMULATED_G1, "-Xmx256m -Xmn10m");
    run_for(&run, 100, 0.02, 0.1);
    ck_assert_uint_eq(run.rules.limits.tenuring_threshold, 15);
    ck_assert_uint_eq(run.promoted_bytes, 0);
}

TEST_ONCE(the_threshold_falls_until_the_survivors_fit)
{
    simulation run;
    begin(&run, SIMULATED_SERIAL, "-Xmx256m -Xmn10m");
    run_for(&run, 100, 0.02, 1); /* 164 KiB a pause, for a desired 512 KiB */
    ck_assert_uint_eq(run.rules.limits.tenuring_threshold, 4);
}

TEST_ONCE(survivors_that_do_not_die_are_copied_little_more_than_once)
{
    simulation run;
    begin(&run, SIMULATED_G1, "-Xmx256m -Xmn10m");
    run_for(&run, 320, 0.02, 1);
    expect_between(run.copied_bytes, run.promoted_bytes, run.promoted_bytes / 10 * 12);
}

TEST_ONCE(whole_promotion_starts_when_all_survives_and_ends_when_that_does)
{
    simulation run;
    begin(&run, SIMULATED_G1, "-Xms256m -Xmx256m -Xmn2m");
    run_for(&run, 300, 1, 1);
    expect_between(run.whole_promotions, 280, 298);
    run_for(&run, 70, 0.01, 0.1);
    run.whole_promotions = 0;
    run_for(&run, 100, 0.01, 0.1);
    ck_assert_uint_eq(run.whole_promotions, 0);
}

/* Returns the bytes allocated in the pauses that count. */
static size_t warm_up_and_run(simulation *run, double survival)
{
    run_for(run, 1000, survival, 1);
    run->copied_bytes = run->promoted_bytes = run->whole_promotions = run->missed_pauses = 0;
    size_t allocated = 0;
    for (int i = 0; i < 1000; i++) {
        allocated += run->rules.limits.eden_budget;
        fill_and_pause(run);
    }
    return allocated;
}

TEST_EACH(eden_outgrows_a_middling_life_if_the_time_ratio_asks_for_it, 2)
{
    simulation run;
    begin(&run, SIMULATED_G1, _i ? "-Xms256m -Xmx256m -XX:GCTimeRatio=1" : "-Xms256m -Xmx256m");
    run.lifetime = 8 * MIB;
    size_t allocated = warm_up_and_run(&run, 0.25);
    ck_assert_uint_eq(run.missed_pauses, 0);
    if (_i) {
        ck_assert_uint_gt(run.promoted_bytes, allocated / 10);
    } else {
        ck_assert_uint_eq(run.promoted_bytes, 0);
        ck_assert_uint_lt(run.copied_bytes, allocated / 10);
    }
}

TEST_EACH(survivors_that_die_get_more_room_unless_a_ratio_is_given, 2)
{
    simulation run;
    begin(&run, SIMULATED_G1, _i ? "-Xms256m -Xmx256m -XX:SurvivorRatio=8" : "-Xms256m -Xmx256m");
    run.hole_bytes = 128 * MIB;
    run_for(&run, 100, 0.3, 0);
    run.promoted_bytes = run.copied_bytes = 0;
    run_for(&run, 100, 0.3, 0);
    expect_between(run.promoted_bytes, _i ? run.copied_bytes / 2 : 0, _i ? run.copied_bytes : 0);
}

TEST_ONCE(the_threshold_stays_below_the_age_from_which_nothing_dies)
{
    tenuring_mode mode = {0};
    const size_t kept[AGES] = {0, 4 * MIB, MIB, MIB}, survived[AGES] = {4 * MIB, MIB, MIB, MIB};
    for (int pause = 0; pause < 2; pause++)
        tenuring_observe(&mode, &(tenuring_sample){32 * MIB, survived, kept});
    ck_assert_uint_gt(mode.pauses_capped, 0);
    ck_assert_uint_eq(mode.cap, 1);
    const size_t dying[AGES] = {4 * MIB, MIB}, young[AGES] = {0, 4 * MIB};
    for (int pause = 0; pause < 32; pause++)
        tenuring_observe(&mode, &(tenuring_sample){32 * MIB, dying, young});
    ck_assert_uint_eq(mode.pauses_capped, 0);
}

/* In the second case marking is slow, and in the third the dead lie among the living. */
TEST_EACH(what_outlives_the_largest_eden_is_left_to_the_cycles_if_that_is_cheaper, 3)
{
    simulation run;
    begin(&run, SIMULATED_G1, "-Xms128m -Xmx128m -XX:MaxGCPauseMillis=2");
    run.mark_time = _i == 1 ? 1e9 : 1e7;
    run.hole_bytes = _i == 2 ? 64 * MIB : 0;
    run.lifetime = 32 * MIB;
    warm_up_and_run(&run, 0.4);
    ck_assert_uint_eq(run.missed_pauses, 0);
    expect_between(run.whole_promotions, _i ? 0 : 900, _i ? 0 : 990);
    warm_up_and_run(&run, 0);
    ck_assert_uint_eq(run.whole_promotions, 0);
}

TEST_ONCE(five_futile_full_pauses_in_a_row_exceed_the_overhead_limit)
{
    simulation run;
    begin(&run, SIMULATED_PARALLEL, "-Xmx100m");
    run.heap.tenured_bytes = 99 * MIB;
    settle(&run);
    for (int pause = 1; pause <= 10; pause++)
        ck_assert_int_eq(ergonomics_after_full_pause(&run.rules, &run.heap, 99 * MIB, 1e9, 1e6, true), pause % 5 != 0);
}

Suite *test_suite(void)
{
    return registered_suite("ergonomics");
}
