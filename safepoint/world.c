/* The leader's side of the handshake in world.h, and waiting for a pause to end. */
#include "safepoint/world.h"

#include "safepoint/dormancy.h"
#include "safepoint/thread_name.h"
#include "support/reentry.h"
#include "support/signal_mask.h"

#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#define GRACE (50 * MICROSECOND)
#define RESEND_AFTER (10 * MICROSECOND)
#define GIVE_UP_AFTER (100 * MILLISECOND) /* in which no thread has stopped */
#define SPIN_FOR MILLISECOND
#define PATIENCE (20 * MICROSECOND)
#define WAITERS_TURN MILLISECOND
#define LONGEST_IN_LINE (100 * MILLISECOND)
#define WORK_PER_THREAD 50

enum { UNLOCKED, LOCKED, UNLOCKING };
enum { MISSES_BEFORE_WARNING = 3, WOKEN_BY_EACH = 2, ADOPTIONS_PER_STOP = 3 };

static __thread long sleeps_known; /* see is_busy */

void world_init(world *world, int signal, unsigned processors, pause_helper *help, task_sharer *share,
                void *help_context)
{
    registry_init(&world->threads);
    world->max_spinners = processors - 1;
    world->help = help;
    world->share = share;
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
    sleeps_known++;
    sub_relaxed(world->sleepers, 1);
}

void world_sleep_through_stop(world *world)
{
    uint32_t stop = load_relaxed(world->stops);
    if (stop & 1)
        world_sleep_through(world, stop);
}

/* In a crowd, the awaited thread is probably waiting for this processor. */
static void spin(bool is_crowded, unsigned *turns)
{
    if (is_crowded)
        *turns = MAX(*turns, OS_SPINS);
    os_spin(turns);
}

static void let_run(world *world, const _Atomic uint32_t *waiters)
{
    if (!load_relaxed(*waiters))
        return;
    uint64_t deadline = os_now() + WAITERS_TURN;
    for (unsigned turns = 0; load_relaxed(*waiters) && !world_is_stopping(world) && os_now() < deadline;)
        spin(load_relaxed(world->in_line), &turns);
}

void world_let_lockers_run(world *world)
{
    let_run(world, &world->queued);
}

void world_let_sleepers_run(world *world)
{
    let_run(world, &world->sleepers);
}

/* Yielding can give the processor to another program for milliseconds, so it needs a reason: the leader is waiting for
 * this processor, or for a thread that may be. */
static bool stands_in_the_way(const world *world, uint64_t waited)
{
    return load_relaxed(world->leaders_processor) == sched_getcpu() ||
           (waited > PATIENCE && !load_relaxed(world->all_stopped));
}

/* Says whether there is anybody to wake.
 * seq_cst: this sees a thread that joins the line, or that thread sees what the caller has just changed. */
static bool announce_call(world *world)
{
    if (!atomic_load(&world->in_line))
        return false;
    atomic_fetch_add(&world->calls, 1);
    return true;
}

static void call_from_line(world *world, int count)
{
    if (announce_call(world))
        os_wake(&world->calls, count);
}

/* Waking more busy threads than there are processors would only make the next stop wait for each to be scheduled. So
 * they sleep in a line, through any number of pauses. Releasing the lock wakes the first few, and each wakes the next
 * two when it has a processor, unless the lock has been taken again. So no processor stays idle. One that finds a stop
 * by then is woken with the ordinary sleepers, and gets to run before the next. */
static void wait_in_line(world *world, uint32_t stop)
{
    /* seq_cst throughout: pairs with announce_call. A rendezvous is named before it is raised. */
    atomic_fetch_add(&world->in_line, 1);
    uint32_t calls = atomic_load(&world->calls);
    SCHEDULE_POINT(SLEEPING_THROUGH_STOP);
    if (atomic_load(&world->lock) == LOCKED && atomic_load(&world->stops) == stop)
        os_wait(&world->calls, calls, LONGEST_IN_LINE);
    sleeps_known++;
    sub_relaxed(world->in_line, 1);
    stop = atomic_load(&world->stops);
    if (atomic_load(&world->lock) != LOCKED)
        call_from_line(world, WOKEN_BY_EACH);
    else if (stop & 1 && stop != load_relaxed(world->rendezvous))
        world_sleep_through(world, stop);
}

/* Whether the thread has slept for nothing but lull since it last asked. Any other may have a request waiting. */
static bool is_busy(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    bool has_not_blocked = usage.ru_nvcsw <= sleeps_known;
    sleeps_known = usage.ru_nvcsw;
    return has_not_blocked;
}

static bool has_crowd_asleep(const world *world)
{
    return load_relaxed(world->in_line) || load_relaxed(world->sleepers) > world->max_spinners + 1;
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
    /* One that may be adopted, and then stopped, must not be at work. */
    bool may_help = mutator_current() ? mutator_is_safe(mutator_current()) : os_is_own_thread;
    if (add_relaxed(world->spinners, 1) < world->max_spinners && may_help) {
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
    if (load_relaxed(world->stops) != stop)
        return NULL;
    if (has_crowd_asleep(world) && is_busy())
        wait_in_line(world, stop);
    else
        world_sleep_through(world, stop);
    return NULL;
}

void world_await_resume(world *world, uint32_t stop)
{
    NOT_REENTRANT;
    side_stack_call(help_or_sleep, &(awaited_stop){world, stop});
}

static void await_holder(world *world, unsigned *turns, bool may_join_line)
{
    uint32_t stop = load_relaxed(world->stops);
    if (stop & 1) {
        world_await_resume(world, stop);
        return;
    }
    bool is_crowded = add_relaxed(world->contenders, 1) > world->max_spinners || load_relaxed(world->in_line);
    bool joins_line = is_crowded && may_join_line && load_relaxed(world->lock) == LOCKED;
    if (!joins_line)
        spin(is_crowded, turns);
    sub_relaxed(world->contenders, 1);
    if (joins_line)
        wait_in_line(world, stop);
}

void world_await(world *world, unsigned *turns)
{
    NOT_REENTRANT;
    await_holder(world, turns, true);
}

/* An ordinary lock; seq_cst for wait_in_line. */
bool world_try_lock(world *world)
{
    reentry_require_whole_state();
    reentry_forbid();
    uint32_t state = UNLOCKED;
    if (!load_relaxed(world->lock) && atomic_compare_exchange_strong(&world->lock, &state, LOCKED))
        return CONTEXT_ENTER(WORLD_LOCKED), true;
    reentry_allow();
    return false;
}

void world_unlock(world *world)
{
    ASSERT_NOT_IN(WORLD_STOPPED);
    CONTEXT_LEAVE(WORLD_LOCKED);
    /* Once the lock is free, the last lull_shutdown may free the world. */
    atomic_store(&world->lock, UNLOCKING);
    int called = announce_call(world) ? (int)world->max_spinners + 1 : 0;
    atomic_store_explicit(&world->lock, UNLOCKED, memory_order_release);
    if (called)
        os_wake(&world->calls, called);
    reentry_allow();
}

void world_lock(world *world)
{
    ASSERT_NOT_IN(NO_SAFEPOINT | IN_SLICE | WORLD_LOCKED);
    NOT_REENTRANT;
    add_relaxed(world->queued, 1);
    for (unsigned turns = 0; !world_try_lock(world);)
        await_holder(world, &turns, false);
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

#define FOR_EACH_AWAITED(each, world) \
    for (mutator *each = load_relaxed((world)->awaited); each; (each) = (each)->next_awaited)

static void arm_poll(mutator *thread)
{
    if (!__atomic_load_n(&thread->fast.poll, __ATOMIC_RELAXED)) { /* relaxed: only a hint */
        __atomic_store_n(&thread->fast.poll, 1, __ATOMIC_RELAXED);
        mutator_set_limit(thread, 0);
    }
}

static void find_running(void *context, size_t stripe)
{
    world *world = context;
    dormancy_take_roused(&world->threads, stripe);
    mutator *thread;
    cds_list_for_each_entry (thread, &world->threads.awake.lists[stripe], stripe_link) {
        if (has_stopped(world, thread)) {
            thread->missed_stops = 0;
        } else if (thread != world->exempt) {
            arm_poll(thread);
            thread->next_awaited = exchange_relaxed(world->awaited, thread); /* read when all sharers have ended */
        }
    }
}

/* Looks once at each awaited thread, and returns how many still have not stopped. */
static size_t chase(world *world, bool signal)
{
    size_t running = 0;
    mutator *left = NULL;
    for (mutator *thread = load_relaxed(world->awaited), *next; thread; thread = next) {
        next = thread->next_awaited;
        if (has_stopped(world, thread)) {
            thread->missed_stops = 0;
            continue;
        }
        running++;
        world->straggler = thread;
        thread->next_awaited = left;
        left = thread;
        arm_poll(thread);
        if (signal)
            send_signal(world, thread);
    }
    store_relaxed(world->awaited, left);
    return running;
}

static void abandon_stop(world *world)
{
    world_resume(world);
    FOR_EACH_AWAITED (thread, world)
        if (++thread->missed_stops == MISSES_BEFORE_WARNING && load_relaxed(thread->state) & MUTATOR_PENDING)
            error_warn("thread \"%s\" (%d) does not stop, so nothing can be collected: it must poll, declare its "
                       "blocking calls or unblock signal %d",
                       thread->name, (int)thread->id, world->signal);
}

const char *world_late_thread(const world *world)
{
    const mutator *thread = load_relaxed(world->awaited);
    return thread ? thread->name : "";
}

static void raise_stop(world *world, const mutator *exempt)
{
    ASSERT_IN(WORLD_LOCKED);
    registry *threads = &world->threads;
    mutator *self = mutator_current();
    if (self && load_relaxed(self->state) & MUTATOR_DORMANT) /* a pause may allocate for its leader */
        dormancy_end(threads, self);
    world->exempt = exempt;
    store_relaxed(world->awaited, NULL);
    store_relaxed(world->all_stopped, false);
    store_relaxed(world->leaders_processor, sched_getcpu());
    atomic_fetch_add(&world->stops, 1); /* seq_cst: INV-STOPPED */
    SCHEDULE_POINT(STOP_RAISED);
    size_t count = load_relaxed(threads->awake.count) + load_relaxed(threads->roused_count);
    uint64_t work = exempt || load_relaxed(world->rendezvous) ? 0 : count * WORK_PER_THREAD;
    world->share(world->help_context, stripes_in_use(threads->dealt), work, find_running, world);
}

/* False if some thread takes too long. While threads keep stopping, the rest are probably waiting for a processor and
 * will poll as soon as they have one, which costs less than a signal. */
static bool await_threads(world *world)
{
    size_t running = chase(world, false);
    bool is_crowded = running > world->max_spinners;
    uint64_t began = running ? os_now() : 0, progressed = began, signalled = 0;
    world->straggled = 0;
    for (unsigned turns = 0; running;) {
        spin(is_crowded, &turns);
        uint64_t now = os_now();
        size_t still_running = chase(world, false);
        if (still_running)
            world->straggled = now - began;
        if (still_running < running) {
            progressed = now;
        } else if (now - progressed > GIVE_UP_AFTER) {
            return false;
        } else if (signalled ? now - signalled > RESEND_AFTER : now - progressed > GRACE) {
            signalled = now;
            chase(world, true);
        }
        running = still_running;
    }
    return true;
}

/* A thread that is not known yet may start others until it has stopped too. */
static bool await_all_threads(world *world)
{
    registry *threads = &world->threads;
    while (await_threads(world)) {
        adoption outcome = threads->adopt ? threads->adopt(world) : ADOPTED_NONE;
        threads->failed_adoptions = outcome == ADOPTION_FAILED ? threads->failed_adoptions + 1 : 0;
        if (outcome != ADOPTED_SOME)
            return outcome == ADOPTED_NONE;
        world->share(world->help_context, stripes_in_use(threads->dealt), 0, find_running, world);
    }
    threads->failed_adoptions = 0;
    return false;
}

bool world_stop(world *world)
{
    for (raise_stop(world, NULL); !await_all_threads(world); raise_stop(world, NULL)) {
        abandon_stop(world);
        unsigned failures = world->threads.failed_adoptions;
        if (failures == ADOPTIONS_PER_STOP * MISSES_BEFORE_WARNING)
            error_warn("nothing can be collected while a thread is unknown. %s", error_last());
        if (failures % ADOPTIONS_PER_STOP == 0)
            return false;
        os_sleep(MILLISECOND); /* a new thread may have been waiting for its stopped creator */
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
    if (world->exempt) /* the program may keep the lock for long */
        call_from_line(world, INT_MAX);
}

static bool awaits_a_no_safepoint_section(const world *world)
{
    FOR_EACH_AWAITED (thread, world)
        if (__atomic_load_n(&thread->fast.no_safepoint, __ATOMIC_ACQUIRE)) /* pairs with lull_set_no_safepoint_ */
            return true;
    return false;
}

void world_begin_rendezvous(world *world)
{
    store_relaxed(world->rendezvous, load_relaxed(world->stops) + 1);
    raise_stop(world, mutator_current());
    call_from_line(world, INT_MAX); /* one that the signal stopped may have a lock that fork needs */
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
    store_relaxed(world->in_line, 0);
    store_relaxed(world->contenders, 0);
}
