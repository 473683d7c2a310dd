/* The pacer against a simulated old generation: promotion fills it while a marker, and assists, race to finish. */
#include "collectors/policy/pacer.h"
#include "tests/harness/objects.h"
#include "tests/harness/registry.h"

#define ROOM 300e6 /* bytes that a finished cycle leaves free */
#define STEP 200e3 /* promoted by one pause */
#define NANOS_PER_WORK 30
#define SLICE_WORK 1600

enum { CYCLES = 40 };

typedef struct world {
    pacer pace;
    double inflow;     /* bytes a nanosecond */
    double idle_share; /* of one processor, which the background marker gets */
    double work, jitter;
    uint64_t seed;
} world;

typedef struct outcome {
    double least_room_left, assisted_work, most_slices_in_a_step, earliest_start;
} outcome;

static double wobble(world *simulated)
{
    return 1 + simulated->jitter * ((double)random_below(&simulated->seed, 2001) / 1000 - 1);
}

/* Returns the time that promoting one step took. */
static double promote(world *simulated, double *room)
{
    double time = STEP / (simulated->inflow * wobble(simulated));
    pacer_observe_inflow(&simulated->pace, STEP, time);
    *room -= STEP;
    return time;
}

static void run_cycle(world *simulated, outcome *seen)
{
    double room = ROOM, done = 0, work = simulated->work * wobble(simulated);
    while (room > pacer_reserve(&simulated->pace, room, STEP))
        promote(simulated, &room);
    double at_start = room, expected = pacer_expected_work(&simulated->pace, ROOM, false);
    seen->earliest_start = MAX(seen->earliest_start, at_start);
    while (done < work) {
        done += promote(simulated, &room) * simulated->idle_share / NANOS_PER_WORK;
        double slices = 0;
        while (done < work && pacer_is_behind(pacer_mark_progress(done, expected), at_start - room, 0.8 * at_start)) {
            done += SLICE_WORK;
            slices++;
        }
        seen->assisted_work += slices * SLICE_WORK;
        seen->most_slices_in_a_step = MAX(seen->most_slices_in_a_step, slices);
    }
    seen->least_room_left = MIN(seen->least_room_left, room);
    pacer_observe_cycle(&simulated->pace, work * NANOS_PER_WORK, work, ROOM);
}

static outcome simulate(world *simulated, unsigned cycles)
{
    outcome seen = {.least_room_left = ROOM};
    while (cycles--)
        run_cycle(simulated, &seen);
    return seen;
}

static world world_new(double inflow, double idle_share)
{
    world simulated = {{.room_after_cycle = ROOM}, inflow, idle_share, .work = 2e6, .seed = 1};
    ck_assert_double_gt(simulate(&simulated, 1).least_room_left, 0);
    return simulated;
}

TEST_ONCE(with_idle_time_steady_load_needs_no_assists_and_cycles_start_late)
{
    world simulated = world_new(0.03, 0.5);
    outcome seen = simulate(&simulated, CYCLES);
    ck_assert_double_eq(seen.assisted_work, 0);
    ck_assert_double_lt(seen.earliest_start, ROOM / 8);
}

TEST_ONCE(without_idle_time_assists_finish_in_time_and_are_spread_out)
{
    world simulated = world_new(0.5, 0);
    outcome seen = simulate(&simulated, CYCLES);
    ck_assert_double_gt(seen.least_room_left, ROOM / 20);
    ck_assert_double_le(seen.most_slices_in_a_step, 10);
}

TEST_ONCE(a_step_in_promotion_makes_cycles_start_earlier)
{
    world simulated = world_new(0.02, 0.5);
    double before = simulate(&simulated, CYCLES).earliest_start;
    simulated.inflow *= 10;
    outcome seen = simulate(&simulated, CYCLES);
    ck_assert_double_gt(seen.earliest_start, 2 * before);
    ck_assert_double_eq(seen.assisted_work, 0);
}

TEST_ONCE(marking_that_takes_ten_times_the_expected_work_still_ends_in_time)
{
    world simulated = world_new(0.05, 0);
    simulated.work *= 10;
    ck_assert_double_gt(simulate(&simulated, 1).least_room_left, 0);
}

TEST_EACH(jittery_load_never_runs_out_of_room, 4)
{
    world simulated = world_new(_i % 2 ? 0.02 : 1, _i / 2 ? 0.3 : 0);
    simulated.jitter = 0.8;
    ck_assert_double_gt(simulate(&simulated, CYCLES).least_room_left, 0);
}

Suite *test_suite(void)
{
    return registered_suite("pacer");
}
