/* Safepoints: stopping the world by cooperative polling, with a signal for threads that do not poll.
 *
 * The thread that needs a pause leads it. It arms every running mutator's poll word and empties its allocation limit,
 * so the next allocation or poll stops it. A thread in a blocking call is safe, like HotSpot's "in native", and is not
 * waited for. The rest get a signal once none has stopped for a short grace, and stop in its handler unless they are in
 * a no-safepoint section.
 *
 * INV-STOPPED: between world_stop and world_resume, no attached thread touches a reference.
 * A thread is running or safe. The leader raises `stops` and then waits to see each thread safe; a thread that leaves
 * the safe state first says so and then reads `stops`. Both sides are sequentially consistent, so at least one sees the
 * other, and a thread that sees a stop goes back to being safe without having done anything.
 *
 * INV-QUIET-BLOCKING: the signal never interrupts a blocking call or a wait.
 * The leader may send only after moving a thread's state from running to SENDING. A thread that finds this mark as it
 * becomes safe waits for the send to end and enters the kernel, which delivers the signal before the call begins.
 *
 * INV-RENDEZVOUS: during a fork rendezvous, no other thread is in a no-safepoint section or begins one.
 * It is a stop with one difference: a thread that the signal reaches runs on, with no room to allocate and its poll
 * word set, and waits at its next poll or no-safepoint section.
 *
 * Whoever leads a pause, or changes the registry, holds the world's lock and is safe or not attached. */
#pragma once

#include "safepoint/mutator.h"

#define SPARE_SIGNAL SIGSTKFLT

/* Takes part in the pause's work if a worker is wanted; says whether one was. */
typedef bool pause_helper(void *context);

/* Calls `task` with each index below `count`, on as many threads as that many nanoseconds of work are worth. */
typedef void task_sharer(void *context, size_t count, uint64_t work, void (*task)(void *, size_t), void *argument);

typedef struct world {
    _Alignas(CACHE_LINE) _Atomic uint32_t stops; /* odd while a stop is in force */
    _Atomic uint32_t rendezvous;                 /* the value of `stops` during a rendezvous; else 0 */
    _Atomic bool all_stopped;                    /* these two are hints for those who wait */
    _Atomic int leaders_processor;
    _Atomic bool has_stirred; /* a hint: a thread has left the safe state since this was cleared */
    _Alignas(CACHE_LINE) _Atomic uint32_t lock;
    _Atomic uint32_t sleepers, spinners, queued; /* the last are in world_lock */
    _Atomic uint32_t in_line, calls;             /* see wait_in_line */
    _Atomic uint32_t contenders;                 /* spinning in world_await */
    unsigned max_spinners;
    pause_helper *help;
    task_sharer *share;
    void *help_context;
    const mutator *exempt;    /* a leader that is running */
    mutator *_Atomic awaited; /* the threads that the stop has not yet seen safe */
    registry threads;
    struct fiber_table *fibers;
    bool has_ended_threads; /* in the registry */
    int signal;
    _Atomic uint64_t signalled_stops;
    mutator *straggler; /* in the last stop: the last thread seen running, and how far into the stop that was */
    uint64_t straggled;
} world;

/* The first thread to attach claims `signal`: see safepoint/signals.h. */
void world_init(world *world, int signal, unsigned processors, pause_helper *help, task_sharer *share,
                void *help_context);
void world_destroy(world *world);

/* Helps with, or sleeps through, any pause that comes first. */
void world_lock(world *world);
bool world_try_lock(world *world);
void world_unlock(world *world);
/* Waits a little for the lock's holder: through its pause, if it has one. */
void world_await(world *world, unsigned *turns);

void world_sleep_through_stop(world *world);
/* These two wait for the end of this very stop, and may return early. */
void world_await_resume(world *world, uint32_t stop);
void world_sleep_through(world *world, uint32_t stop);
/* These wait a while for those whom the last pause held up to get a processor. Otherwise pauses that follow each other
 * closely could keep them waiting for good. The first comes before taking the lock for a pause, and the second after.
 */
void world_let_lockers_run(world *world);
void world_let_sleepers_run(world *world);

/* False if a thread would not stop; all are running again then. */
bool world_stop(world *world);
/* For a caller that may be running, and goes on. It tries until it succeeds. */
void world_stop_others(world *world);
void world_resume(world *world);
/* The caller has the world's lock, and may be running. */
void world_begin_rendezvous(world *world);
void world_end_rendezvous(world *world);
/* In the child, during the rendezvous. */
void world_after_fork(world *world);
/* The name of a thread that the last stop was abandoned for. */
const char *world_late_thread(const world *world);

HOT bool world_is_stopping(const world *world)
{
    return load_relaxed(world->stops) & 1;
}
