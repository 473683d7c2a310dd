/* Stopping the world.
 *
 * INV-STOPPED: between world_stop and world_resume, no attached thread touches a reference.
 * A thread is running or safe. The leader raises `stops` and then waits to see each thread safe; a thread that leaves
 * the safe state first says so and then reads `stops`. Both sides are sequentially consistent, so at least one sees the
 * other, and a thread that sees a stop goes back to being safe without having done anything.
 *
 * INV-QUIET-BLOCKING: the signal never interrupts a declared blocking call.
 * The leader may send only after moving a thread's state from running to SENDING. A thread that finds this mark as it
 * becomes safe waits for the send to end and enters the kernel, which delivers the signal before the call begins.
 *
 * INV-HELD: between world_hold and world_release, no other thread is in a busy section or begins one.
 * A hold is a stop for fork, with one difference: a thread that the signal reaches runs on, with no room to allocate
 * and its poll word set, and waits at its next poll or busy section.
 *
 * Whoever leads a pause, or changes the registry, holds the world's lock and is safe or not attached. */
#ifndef LULL_SAFEPOINT_WORLD_H
#define LULL_SAFEPOINT_WORLD_H

#include "safepoint/mutator.h"

/* Takes part in the pause's work if there is a seat; says whether there was. */
typedef bool pause_helper(void *context);

typedef struct world {
    _Alignas(CACHE_LINE) _Atomic uint32_t stops; /* odd while a stop is in force */
    _Atomic uint32_t hold;                       /* the value of `stops` during a hold; else 0 */
    _Atomic bool all_stopped;                    /* these two are hints for those who wait */
    _Atomic int leaders_processor;
    _Alignas(CACHE_LINE) _Atomic uint32_t lock;
    _Atomic uint32_t sleepers, spinners, queued; /* the last are in world_lock */
    unsigned max_spinners;
    pause_helper *help;
    void *help_context;
    registry threads;
    struct fiber_table *fibers;
    bool has_ended_threads; /* in the registry */
    int signal;
    struct sigaction displaced;
    _Atomic uint64_t signalled_stops;
    const mutator *straggler; /* in the last stop: the last thread seen running, and how far into the stop that was */
    uint64_t straggled;
} world;

/* On failure sets the last error. */
bool world_init(world *world, int signal, unsigned processors, pause_helper *help, void *help_context);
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
/* Before taking the lock for a pause: waits a while for those whom the last one held up to get a processor.
 * Otherwise pauses that follow each other closely could keep them waiting for good. */
void world_let_waiters_run(world *world);

/* False if a thread would not stop; all are running again then. */
bool world_stop(world *world);
void world_resume(world *world);
/* The caller has the world's lock, and may be running. */
void world_hold(world *world);
void world_release(world *world);
/* In the child, during the hold. */
void world_after_fork(world *world);
/* The name of a thread that the last stop was abandoned for. */
const char *world_late_thread(const world *world);

HOT bool world_is_stopping(const world *world)
{
    return PEEK(world->stops) & 1;
}

/* Runs `call` with the thread safe, also if it ends by unwinding. On a fiber, it runs on the side stack. */
void *safe_call(mutator *self, void *(*call)(void *), void *argument);
/* The same for the program's code, which stays on its stack and may switch fibers. */
void *safe_call_in_place(mutator *self, void *(*call)(void *), void *argument);
/* The reverse, from inside a safe call. */
void *running_call(mutator *self, void *(*call)(void *), void *argument);
/* Makes a thread that has just been registered a running one. */
void safe_leave(mutator *self);
/* Makes a thread that is about to be unregistered safe, with no roots. */
void safe_enter_for_good(mutator *self);
/* Stops here if a stop is in force. */
void safe_poll(mutator *self);
void safe_on_signal(int signal, siginfo_t *information, void *context);

/* For a running thread that is not busy, and is not on the stack that it announced. Fatal unless it is on the side
 * stack, or may be exiting (INV-FIBER-EXIT). */
void safe_find_stack(mutator *self, const void *frame);
_Noreturn void safe_fail_on_unknown_stack(const mutator *self);
void busy_keep_hold(mutator *self);

HOT void safe_require_known_stack(mutator *self, const void *frame)
{
    if (UNLIKELY(!mutator_runs_on(self, frame)))
        safe_find_stack(self, frame);
}

/* A busy thread cannot be stopped, so what it does is atomic with respect to pauses. It must not wait for anything
 * but another busy thread or a sweeper. */
HOT void busy_begin(mutator *self)
{
    lull_set_busy_(&self->fast, 1);
    if (UNLIKELY(__atomic_load_n(&self->fast.poll, __ATOMIC_RELAXED))) /* relaxed: a held thread has set it itself */
        busy_keep_hold(self);
}

HOT void busy_end(mutator *self)
{
    lull_set_busy_(&self->fast, 0);
    if (UNLIKELY(__atomic_load_n(&self->fast.poll, __ATOMIC_RELAXED))) /* relaxed: only a hint */
        safe_poll(self);
}

#endif
