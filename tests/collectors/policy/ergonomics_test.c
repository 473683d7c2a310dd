/* The sizing rules and tenuring, against a simulated heap. */
#include "collectors/policy/ergonomics.h"
#include "support/options/options.h"
#include "tests/harness/product.h"

typedef struct simulation {
    options options;
    plan plan;
    ergonomics rules;
    heap_sample heap;
    size_t bytes_by_age[AGES];
    size_t live_bytes;               /* what a collection of the old generation leaves */
    double survival, survival_again; /* of eden, and of survivors */
    size_t young_pauses, old_collections, copied_bytes, promoted_bytes, whole_promotions;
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
    *run = (simulation){.heap = {.now = 1, .threads = 1}, .seed = 1};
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
    ergonomics_after_sweep(&run->rules, &run->heap, &(sweep_outcome){false, false, run->heap.tenured_bytes, 1e7, 1e5});
    ergonomics_renew(&run->rules, &run->heap);
}

/* Ages the survivors. Returns the bytes that were promoted. */
static size_t age_survivors(simulation *run, tenuring_sample *seen)
{
    const limits *limits = &run->rules.limits;
    size_t promoted = 0, kept = 0, *ages = run->bytes_by_age;
    ages[0] = run->heap.eden_bytes;
    for (unsigned age = AGES; age--;) {
        size_t bytes = (size_t)((double)ages[age] * (age ? run->survival_again : run->survival));
        size_t staying = age < limits->tenuring_threshold ? MIN(bytes, limits->survivor_capacity - kept) : 0;
        seen->survived_bytes += bytes;
        seen->survived_again_bytes += age ? bytes : 0;
        ages[age] = 0;
        ages[MIN(age + 1, AGES - 1)] = staying;
        kept += staying;
        promoted += bytes - staying;
    }
    run->heap.survivor_bytes = kept;
    return promoted;
}

/* Fills eden at a byte a nanosecond, and pauses at two nanoseconds for each byte copied. */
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

    size_t young = sample_young_bytes(heap);
    young_outcome outcome = {.was_traced = !ergonomics_promotes_whole(&run->rules, heap),
                             .survival = {.young_bytes = young, .survivor_bytes = heap->survivor_bytes},
                             .promoted_bytes = young,
                             .bytes_by_age = run->bytes_by_age};
    if (outcome.was_traced) {
        outcome.promoted_bytes = age_survivors(run, &outcome.survival);
    } else {
        memset(run->bytes_by_age, 0, sizeof run->bytes_by_age);
        heap->survivor_bytes = 0;
        run->whole_promotions++;
    }
    double copied = (double)outcome.survival.survived_bytes;
    outcome.duration = 30e3 + 2 * copied;
    outcome.costs =
        (pause_sample){.young_bytes = (double)young,
                       .young_work = {{[COST_PAUSE] = 1, [COST_BYTE] = copied, [COST_OBJECT] = copied / 32}},
                       .duration = outcome.duration,
                       .target = ergonomics_goal(&run->rules).target,
                       .time_since_last = (double)heap->eden_bytes};
    run->young_pauses++;
    run->paused = (uint64_t)outcome.duration;
    run->copied_bytes += outcome.survival.survived_bytes;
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
