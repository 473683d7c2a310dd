/* The end of a job whose workers steal: INV-TERMINATION of collectors/parts/workers.h.
 *
 * It stands for workers_run, workers_help, workers_open_stack, workers_find_work and workers_feed_idle.
 *
 * The leader runs JOBS jobs of three workers. Two helpers come at any time, or never. A job starts with one item, and
 * items lead to others, up to ITEMS. It checks that when workers_run returns every item is done and its result visible,
 * that no two workers have one worker id, that nobody works between jobs, and that nobody waits for ever.
 *
 * Broken variants:
 *   FORGET_OWN_STACK a worker goes idle without looking at its own shared stack
 *   TRUST_ACTIVE     the leader returns once it has stopped looking, and does not wait for the helpers
 *   KEEP_VACANCIES   the leader does not take the vacancies away
 *   WEAK_LEAVE       a helper's leaving does not release its writes */

#define WORKERS 3

byte vacancies, helpers; /* the two halves of `state` */
byte active_workers;
byte shared[WORKERS];
bool id_is_taken[WORKERS], job_is_open;
byte roots, created, undone;

/* A store buffer for each helper, and one that stays empty for the leader: results that are not visible yet. */
bool buffered_results[WORKERS];

active proctype memory()
{
end:
    do
    :: atomic { buffered_results[1] -> buffered_results[1] = false }
    :: atomic { buffered_results[2] -> buffered_results[2] = false }
    od
}

inline drain()
{
    do
    :: atomic { work -> work--; undone--; buffered_results[self] = self != 0 }
    :: atomic { work && created < ITEMS -> work++; created++; undone++ }
    :: atomic { work > 1 -> work--; shared[worker_id]++ }
    :: !work -> break
    od
}

inline steal_from(victim)
{
    victim != worker_id && shared[victim];
    active_workers++;
    if
    :: atomic { shared[victim] -> shared[victim]--; work++ } break
    :: !shared[victim] -> active_workers--
    fi
}

inline job()
{
    atomic { assert(job_is_open); assert(!id_is_taken[worker_id]); id_is_taken[worker_id] = true; active_workers++ }
    atomic { work = roots; roots = 0 }
    do
    :: work -> drain()
#ifndef FORGET_OWN_STACK
    :: atomic { !work && shared[worker_id] -> shared[worker_id]--; work++ }
    :: !work && !shared[worker_id] ->
#else
    :: !work ->
#endif
        active_workers--;
        do
        :: steal_from(0)
        :: steal_from(1)
        :: steal_from(2)
        :: break /* `active` is zero; its load is relaxed, so that may be out of date at any time */
        od;
        if
        :: !work -> break
        :: else
        fi
    od;
    atomic { id_is_taken[worker_id] = false; worker_id = 0 }
}

proctype workers_help(byte self)
{
    byte worker_id, work;
end:
    do
    :: atomic { vacancies -> worker_id = WORKERS - vacancies; vacancies--; helpers++ }
        job();
#ifndef WEAK_LEAVE
        !buffered_results[self];
#endif
        helpers--
    od
}

init
{
    byte self, worker_id, work, round;
    atomic { run workers_help(1); run workers_help(2) }
    for (round : 1 .. JOBS) {
        atomic { roots = 1; created = 1; undone = 1; job_is_open = true }
        vacancies = WORKERS - 1;
        job();
#ifndef KEEP_VACANCIES
        vacancies = 0;
#endif
#ifndef TRUST_ACTIVE
        !helpers;
#endif
        atomic {
            assert(undone == 0);
            assert(!(buffered_results[1] || buffered_results[2]));
            job_is_open = false
        }
    }
}
