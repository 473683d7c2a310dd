/* Collections in a quiet program, by simulation. */
#include "collectors/policy/idleness.h"
#include "tests/harness/registry.h"

#define STEP (100 * MILLISECOND)

typedef struct simulation {
    idleness rules;
    idleness_sample program;
    size_t live_bytes;
    uint64_t cost;
    unsigned looks, collections;
} simulation;

static simulation begin(bool is_concurrent)
{
    return (simulation){.rules = {.floor = IDLE_FOOTPRINT, .is_concurrent = is_concurrent},
                        .program.now = 1000 * SECOND,
                        .cost = 10 * MILLISECOND};
}

/* The program allocates this much a second, which stays if `grows`. Counts the looks and collections anew. */
static void run_for(simulation *run, uint64_t seconds, size_t rate, bool grows)
{
    idleness_sample *program = &run->program;
    size_t bytes = rate / (SECOND / STEP);
    run->looks = run->collections = 0;
    for (uint64_t end = program->now + seconds * SECOND; program->now < end; program->now += STEP) {
        program->allocated_bytes += bytes;
        run->live_bytes += grows ? bytes : 0;
        program->footprint = program->used_bytes += grows ? bytes : 0;
        bool is_stirred = !run->rules.is_watching && ((bytes && program->footprint > run->rules.floor) ||
                                                      program->cleaners != run->rules.seen.cleaners);
        if (!is_stirred && program->now < idleness_next_look(&run->rules))
            continue;
        run->looks++;
        if (idleness_look(&run->rules, program, is_stirred)) {
            run->collections++;
            program->footprint = program->used_bytes = run->live_bytes;
            idleness_after_collection(&run->rules, program, run->cost);
        }
    }
}

TEST_EACH(a_spike_goes_within_ten_seconds_and_then_nothing_wakes, 4)
{
    simulation run = begin(_i & 1);
    size_t rate = _i & 2 ? MIB : 0;
    run_for(&run, 4, 100 * MIB, true);
    ck_assert_uint_eq(run.collections, 0);
    run.live_bytes = MIB;
    run_for(&run, 10, rate, false);
    ck_assert_uint_eq(run.program.footprint, MIB);
    run_for(&run, 5, rate, false);
    run_for(&run, 3600, rate, false);
    ck_assert_uint_eq(run.looks, 0);
}

TEST_ONCE(a_busy_program_and_a_small_one_are_not_collected)
{
    simulation run = begin(true);
    run_for(&run, 10, MIB, true);
    run_for(&run, 600, MIB, false);
    ck_assert_uint_eq(run.looks, 0);
    run_for(&run, 600, 50 * MIB, true);
    ck_assert_uint_eq(run.collections, 0);
}

TEST_ONCE(what_a_lightly_loaded_program_drops_much_later_goes_too)
{
    simulation run = begin(true);
    run_for(&run, 4, 100 * MIB, true);
    run_for(&run, 600, MIB, false);
    run.live_bytes = 0;
    run_for(&run, 10, MIB, false);
    ck_assert_uint_eq(run.program.footprint, 0);
}

TEST_EACH(collections_that_find_nothing_stay_cheap, 3)
{
    simulation run = begin(_i != 0);
    run.cost = _i == 2 ? SECOND : run.cost;
    run_for(&run, 4, 100 * MIB, true);
    run_for(&run, 15, 0, false);
    run_for(&run, 3600, _i == 1 ? 0 : MIB, false);
    ck_assert_uint_ge(run.collections, 1);
    static const unsigned most[] = {10, 5, 36};
    ck_assert_uint_le(run.collections, most[_i]);
}

TEST_ONCE(new_cleaners_get_one_collection)
{
    simulation run = begin(true);
    run.program.cleaners++;
    run_for(&run, 10, 0, false);
    ck_assert_uint_eq(run.collections, 1);
    run_for(&run, 3600, 0, false);
    ck_assert_uint_eq(run.looks, 0);
}

Suite *test_suite(void)
{
    return registered_suite("idleness");
}
