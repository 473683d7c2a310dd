/* The choice between minor and major cycles, against simulated programs. */
#include "collectors/policy/minor_cycles.h"
#include "tests/harness/registry.h"

#define CAPACITY 400e6
#define LIVE 100e6
#define MAJOR_WORK 4e6

enum { CYCLES = 200, MOST = 16 };

typedef struct program {
    double minor_work, survivors; /* of each minor cycle; a major one finds the survivors dead */
} program;

typedef struct outcome {
    unsigned minors, longest_run;
    double least_room, work_per_byte;
} outcome;

static outcome simulate(minor_cycles *policy, program shape)
{
    outcome seen = {.least_room = CAPACITY};
    double kept = 0, work = 0, room = 0;
    bool is_minor = false;
    for (unsigned cycle = 0, run = 0; cycle < CYCLES; cycle++) {
        kept = is_minor ? MIN(kept + shape.survivors, CAPACITY) : LIVE;
        cycle_outcome last = {is_minor, kept, is_minor ? shape.minor_work : MAJOR_WORK, CAPACITY};
        work += last.mark_work;
        room += CAPACITY - kept;
        run = is_minor ? run + 1 : 0;
        seen.minors += is_minor;
        seen.longest_run = MAX(seen.longest_run, run);
        seen.least_room = MIN(seen.least_room, CAPACITY - kept);
        is_minor = minor_cycles_observe(policy, last, MOST);
    }
    seen.work_per_byte = work / room;
    return seen;
}

TEST_ONCE(old_garbage_is_found_even_if_nothing_new_survives)
{
    outcome seen = simulate(&(minor_cycles){0}, (program){1e4, 0});
    ck_assert_uint_eq(seen.longest_run, MOST);
    ck_assert_uint_gt(seen.minors, CYCLES / 10 * 9);
}

TEST_ONCE(survivors_take_at_most_half_of_the_room)
{
    outcome seen = simulate(&(minor_cycles){0}, (program){2e5, 25e6});
    ck_assert_uint_gt(seen.minors, CYCLES / 2);
    ck_assert_double_ge(seen.least_room, (CAPACITY - LIVE) / 2);
}

TEST_EACH(no_program_pays_much_for_the_tries, 25)
{
    static const double shares[] = {0, 0.1, 0.3, 0.6, 1};
    program shape = {MAJOR_WORK * 1.5 * shares[_i % 5], (CAPACITY - LIVE) * shares[_i / 5]};
    ck_assert_double_lt(simulate(&(minor_cycles){0}, shape).work_per_byte, 1.15 * MAJOR_WORK / (CAPACITY - LIVE));
}

TEST_ONCE(minor_cycles_come_back_when_the_program_changes)
{
    minor_cycles policy = {0};
    ck_assert_uint_lt(simulate(&policy, (program){MAJOR_WORK, 200e6}).minors, CYCLES / 10);
    ck_assert_uint_gt(simulate(&policy, (program){1e5, 1e6}).minors, CYCLES / 4 * 3);
}

Suite *test_suite(void)
{
    return registered_suite("minor cycles");
}
