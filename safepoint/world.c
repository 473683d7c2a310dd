/* The leader's side of the handshake in world.h, and waiting for a pause to end. */
#include "safepoint/world.h"

#include "safepoint/thread_name.h"
#include "support/reentry.h"

#include <limits.h>
#include <sched.h>
#include <unistd.h>

#define GRACE (50 * MICROSECOND)
#define RESEND_AFTER (10 * MICROSECOND)
#define GIVE_UP_AFTER (100 * MILLISECOND) /* in which no thread has stopped */
#define SPIN_FOR MILLISECOND
#define PATIENCE (20 * MICROSECOND)
#define WAITERS_TURN MILLISECOND

enum { MISSES_BEFORE_WARNING = 3 };

void world_init(world *world, int signal, unsigned processors, pause_helper *help, void *help_context)
{
    registry_init(&world->threads);
    world->max_spinners = processors - 1;
    world->help = help;
    world->help_context = help_context;
    world->signal = signal;
}

void world_destroy(world *world)
{
    registry_reclaim(world->threads.retired);
}

void world_sleep_through(world *world, uint32_t stop)
{
    NOT_REENTRANT;
    /* seq_cst: world_resume sees this sleeper, or the futex sees the resumption. */
    atomic_fetch_add(&world->sleepers, 1);
    SCHEDULE_POINT(SLEEPING_THROUGH_STOP);
    os_wait(&world->stops, stop, OS_FOREVER);
    sub_relaxed(world->sleepers, 1);
}

void world_sleep_through_stop(world *world)
{
    uint32_t stop = load_relaxed(world->stops);
    if (stop & 1)
        world_sleep_through(world, stop);
}

static bool anybody_waits(const world *world)
{
    return load_relaxed(world->sleepers) || load_relaxed(world->queued);
}

void world_let_waiters_run(world *world)
{
    if (!anybody_waits(world))
        return;
    uint64_t deadline = os_now() + WAITERS_TURN;
    for (unsigned turns = 0; anybody_waits(world) && !world_is_stopping(world) && os_now() < deadline;)
        os_spin(&turns);
}

/* Yielding can give the processor to another program for milliseconds, so it needs a reason: the leader is waiting for
 * this processor, or for a thread that may be. */
static bool stands_in_the_way(const world *world, uint64_t waited)
{
    return load_relaxed(world->leaders_processor) == sched_getcpu() ||
           (waited > PATIENCE && !load_relaxed(world->all_stopped));
}

typedef struct awaited_stop {
    world *world;
    uint32_t number;
} awaited_stop;

/* A few waiters spin, because they can help at once and resume at once; the rest sleep. */
static void *help_or_sleep(void *context)
{
    world *world = ((const awaited_stop *)context)->world;
    uint32_t stop = ((const awaited_stop *)context)->number;
    if (add_relaxed(world->spinners, 1) < world->max_spinners) {
        uint64_t began = os_now();
        for (unsigned turns = 0; load_relaxed(world->stops) == stop; turns++) {
            if (world->help(world->help_context))
                began = os_now();
            os_relax();
            if (turns % 64)
                continue;
            uint64_t waited = os_now() - began;
            if (waited > SPIN_FOR)
                break;
            if (stands_in_the_way(world, waited))
                os_yield();
        }
    }
    sub_relaxed(world->spinners, 1);
    if (load_relaxed(world->stops) == stop)
        world_sleep_through(world, stop);
    return NULL;
}

void world_await_resume(world *world, uint32_t stop)
{
    NOT_REENTRANT;
    side_stack_call(help_or_sleep, &(awaited_stop){world, stop});
}

void world_await(world *world, unsigned *turns)
{
    uint32_t stop = load_relaxed(world->stops);
    if (stop & 1)
        world_await_resume(world, stop);
    else
        os_spin(turns);
}

/* acquire and release: an ordinary lock. */
bool world_try_lock(world *world)
{
    reentry_require_whole_state();
    reentry_forbid();
    if (!load_relaxed(world->lock) && !atomic_exchange_explicit(&world->lock, 1, memory_order_acquire))
        return CONTEXT_ENTER(WORLD_LOCKED), true;
    reentry_allow();
    return false;
}

void world_unlock(world *world)
{
    ASSERT_NOT_IN(WORLD_STOPPED);
    CONTEXT_LEAVE(WORLD_LOCKED);
    atomic_store_explicit(&world->lock, 0, memory_order_release);
    reentry_allow();
}

void world_lock(world *world)
{
    ASSERT_NOT_IN(NO_SAFEPOINT | IN_SLICE | WORLD_LOCKED);
    NOT_REENTRANT;
    add_relaxed(world->queued, 1);
    for (unsigned turns = 0; !world_try_lock(world);)
        world_await(world, &turns);
    sub_relaxed(world->queued, 1);
}

/* A thread that attaches in the last round of its destructors ends without detaching. */
static void write_off(world *world, mutator *thread)
{
    thread->stack = (stack_view){.pointer = (const uintptr_t *)thread->running_high};
    thread->has_ended = world->has_ended_threads = true;
    atomic_fetch_or_explicit(&thread->state, MUTATOR_SAFE, memory_order_relaxed); /* relaxed: only leaders read it */
}

static void send_signal(world *world, mutator *thread)
{
    KEEP_ERRNO;
    uint32_t state = 0;
    /* relaxed: INV-QUIET-BLOCKING rests on the order of changes to this one word. */
    if (!cas_relaxed(thread->state, &state, MUTATOR_SENDING | MUTATOR_PENDING)) {
        if (state == MUTATOR_PENDING && tgkill(getpid(), thread->id, 0) != 0 && errno == ESRCH)
            write_off(world, thread); /* it ended with the last signal masked */
        return;
    }
    SCHEDULE_POINT(SENDING_SIGNAL);
    bool sent = tgkill(getpid(), thread->id, world->signal) == 0 ||
                (errno == EAGAIN && tgkill(getpid(), thread->id, SPARE_SIGNAL) == 0);
    if (!sent && errno == ESRCH)
        write_off(world, thread);
    /* release: pairs with become_safe. */
    atomic_fetch_and_explicit(&thread->state, ~(uint32_t)(MUTATOR_SENDING | (sent ? 0 : MUTATOR_PENDING)),
                              memory_order_release);
}

static bool has_stopped(const world *world, const mutator *thread)
{
    /* seq_cst: must not pass the raising of `stops` (INV-STOPPED). Both loads acquire the thread's writes. */
    return atomic_load(&thread->state) & MUTATOR_SAFE ||
           (load_relaxed(world->rendezvous) &&
            atomic_load_explicit(&thread->joined_rendezvous, memory_order_acquire) == load_relaxed(world->rendezvous));
}

/* Looks once at each thread that has not stopped, and returns how many still have not. */
static size_t chase(world *world, bool signal)
{
    size_t running = 0;
    FOR_EACH_MUTATOR (thread, &world->threads) {
        if (!thread->awaited)
            continue;
        if (has_stopped(world, thread)) {
            thread->awaited = false;
            thread->missed_stops = 0;
            continue;
        }
        running++;
        world->straggler = thread;
        if (!__atomic_load_n(&thread->fast.poll, __ATOMIC_RELAXED)) { /* relaxed: only a hint */
            __atomic_store_n(&thread->fast.poll, 1, __ATOMIC_RELAXED);
            mutator_set_limit(thread, 0);
        }
        if (signal)
            send_signal(world, thread);
    }
    return running;
}

static const char *present_name(mutator *thread)
{
    thread_name_refresh(thread);
    return thread_name_known(thread, thread->name);
}

static void abandon_stop(world *world)
{
    world_resume(world);
    FOR_EACH_MUTATOR (thread, &world->threads)
        if (thread->awaited && ++thread->missed_stops == MISSES_BEFORE_WARNING &&
            load_relaxed(thread->state) & MUTATOR_PENDING)
            error_warn("thread \"%s\" (%d) does not stop, so nothing can be collected: it must poll, declare its "
                       "blocking calls or unblock signal %d",
                       present_name(thread), (int)thread->id, world->signal);
}

const char *world_late_thread(const world *world)
{
    FOR_EACH_MUTATOR (thread, &world->threads)
        if (thread->awaited)
            return present_name(thread);
    return "";
}

static void raise_stop(world *world, const mutator *exempt)
{
    ASSERT_IN(WORLD_LOCKED);
    FOR_EACH_MUTATOR (thread, &world->threads)
        thread->awaited = thread != exempt;
    store_relaxed(world->all_stopped, false);
    store_relaxed(world->leaders_processor, sched_getcpu());
    atomic_fetch_add(&world->stops, 1); /* seq_cst: INV-STOPPED */
    SCHEDULE_POINT(STOP_RAISED);
}

/* False if some thread takes too long. */
static bool await_threads(world *world)
{
    size_t running = chase(world, false);
    uint64_t began = running ? os_now() : 0, progressed = began, signalled = 0;
    world->straggled = 0;
    for (unsigned turns = 0; running;) {
        os_spin(&turns);
        uint64_t now = os_now();
        bool signal = now - began > GRACE && now - signalled > RESEND_AFTER;
        if (signal)
            signalled = now;
        size_t still_running = chase(world, signal);
        if (still_running)
            world->straggled = now - began;
        if (still_running < running) {
            progressed = now;
        } else if (now - progressed > GIVE_UP_AFTER) {
            return false;
        }
        running = still_running;
    }
    return true;
}

bool world_stop(world *world)
{
    raise_stop(world, NULL);
    if (!await_threads(world)) {
        abandon_stop(world);
        return false;
    }
    store_relaxed(world->all_stopped, true);
    CONTEXT_ENTER(WORLD_STOPPED);
    return true;
}

void world_stop_others(world *world)
{
    raise_stop(world, mutator_current());
    while (!await_threads(world))
        continue;
    store_relaxed(world->all_stopped, true);
}

void world_resume(world *world)
{
    CONTEXT_LEAVE(WORLD_STOPPED);
    /* seq_cst: releases the pause's writes, and must not pass the load of `sleepers`. */
    atomic_fetch_add(&world->stops, 1);
    SCHEDULE_POINT(RESUMED);
    if (atomic_load(&world->sleepers))
        os_wake(&world->stops, INT_MAX);
}

static bool awaits_a_no_safepoint_section(const world *world)
{
    FOR_EACH_MUTATOR (thread, &world->threads)
        if (thread->awaited &&
            __atomic_load_n(&thread->fast.no_safepoint, __ATOMIC_ACQUIRE)) /* pairs with lull_set_no_safepoint_ */
            return true;
    return false;
}

void world_begin_rendezvous(world *world)
{
    store_relaxed(world->rendezvous, load_relaxed(world->stops) + 1);
    raise_stop(world, mutator_current());
    /* A fork cannot be abandoned. A thread that masks the signal has long since had its poll word set. */
    while (!await_threads(world) && awaits_a_no_safepoint_section(world))
        continue;
    store_relaxed(world->all_stopped, true);
}

void world_end_rendezvous(world *world)
{
    world_resume(world);
    store_relaxed(world->rendezvous, 0);
}

void world_after_fork(world *world)
{
    store_relaxed(world->sleepers, 0);
    store_relaxed(world->spinners, 0);
    store_relaxed(world->queued, 0);
}
