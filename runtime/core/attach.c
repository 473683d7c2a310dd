#include "runtime/core/attach.h"

#include "runtime/core/nesting.h"
#include "safepoint/signals.h"
#include "safepoint/thread_name.h"
#include "support/metadata.h"
#include "support/os_thread.h"

#include <limits.h>
#include <unwind.h>

__thread void (*attach_exit_callback)(void *unused);
_Atomic bool attach_is_for_life;
static pthread_key_t detach_key;
__thread volatile bool attach_is_in_transit, attach_has_departed;
static _Atomic uint64_t transits_begun, transits_ended; /* seq_cst: see attach_count_unknown */

bool attach_begin_transit(void)
{
    attach_is_in_transit = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (mutator_current())
        attach_is_in_transit = false;
    else
        atomic_fetch_add(&transits_begun, 1);
    return attach_is_in_transit;
}

static void end_transit(void)
{
    if (attach_is_in_transit)
        atomic_fetch_add(&transits_ended, 1);
    attach_is_in_transit = false;
}

void attach_after_fork(void)
{
    store_relaxed(transits_ended, load_relaxed(transits_begun));
}

/* No thread is taken off that glibc's count lacks, for it would hide an unknown one. */
ptrdiff_t attach_count_unknown(const world *world)
{
    const registry *threads = &world->threads;
    size_t known = load_relaxed(threads->count) - threads->own_count;
    if (threads->adopted_count || world->has_ended_threads)
        FOR_EACH_MUTATOR (thread, threads) /* one that was adopted late may end without detaching */
            known -= thread->has_ended || (thread->adopted && os_thread_may_be_uncounted(thread->adopted));
    uint64_t begun = atomic_load(&transits_begun);
    size_t all = os_host_threads(); /* seq_cst: only the transits that last over this load count */
    return (ptrdiff_t)(all - known - (begun - atomic_load(&transits_ended)));
}

/* An exit from a fiber skips the cleanups of the frames that it jumps over. */
static void end_on_fiber(void)
{
    mutator *self = mutator_current();
    if (self && self->fiber) {
        no_safepoint_begin(self);
        fiber_abandon(self);
        no_safepoint_end(self);
    }
    if (attach_exit_callback)
        attach_exit_callback(NULL);
}

static _Unwind_Reason_Code find_frame_above(struct _Unwind_Context *frame, void *context)
{
    uintptr_t *limit = context;
    if (_Unwind_GetCFA(frame) <= *limit)
        return _URC_NO_REASON;
    *limit = 0;
    return _URC_END_OF_STACK;
}

/* Returns the fiber if the chain of calls ends on its stack. */
static void *if_calls_end_in(void *fiber)
{
    uintptr_t limit = ((const lull_fiber *)fiber)->high;
    _Unwind_Backtrace(find_frame_above, &limit);
    return limit ? fiber : NULL;
}

void runtime_follow_exit(mutator *self)
{
    safe_require_known_stack(self, __builtin_frame_address(0));
    /* A fiber's stack may have been a local array, whose memory the cleanup now uses for its own frames. */
    if (self->fiber ? mutator_owns(self, (void *)self->fiber->low) && !side_stack_call(if_calls_end_in, self->fiber)
                    : self->exited_on_fiber)
        end_on_fiber();
}

/* If a later destructor attaches the thread again, the key is set again and this runs in the next round. */
static void detach_at_exit(void *self)
{
    static __thread int rounds;
    end_on_fiber();
    if (load_relaxed(attach_is_for_life) && ++rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(detach_key, self); /* it stays for the other destructors */
        return;
    }
    attach_has_departed = !os_is_own_thread;
    runtime_detach();
}

bool attach_start(void)
{
    return pthread_key_create(&detach_key, detach_at_exit) == 0 ||
           error_set("Could not create a thread-specific key: the process has used them all.");
}

void attach_stop(void)
{
    store_relaxed(attach_is_for_life, false);
    signals_release();
    pthread_key_delete(detach_key);
}

mutator *runtime_unregister(collector *gc, mutator *thread)
{
    mutator_retire_tlab(thread, &gc->heap);
    barrier_flush(&gc->barrier, thread);
    return registry_remove(&gc->world.threads, thread);
}

void runtime_forget_ended_threads(collector *gc)
{
    for (bool more = true; more;) {
        mutator *ended = NULL;
        world_lock(&gc->world);
        if (gc->world.has_ended_threads)
            FOR_EACH_MUTATOR (thread, &gc->world.threads)
                ended = thread->has_ended ? thread : ended;
        more = gc->world.has_ended_threads = ended != NULL;
        mutator *retired = ended ? runtime_unregister(gc, ended) : NULL;
        world_unlock(&gc->world);
        registry_reclaim(retired);
    }
}

bool runtime_attach(collector *gc, const char *name)
{
    if (mutator_current())
        return true;
    if (!gc)
        return error_set("lull is not running: call lull_init first.");
    if (!signals_is_claimed(gc->world.signal) && !signals_claim(gc->world.signal))
        return false;
    runtime_forget_ended_threads(gc);
    mutator *self = mutator_new(&gc->world, name);
    if (!self)
        return false;
    if (pthread_setspecific(detach_key, self) != 0) {
        metadata_free(self);
        return error_set("Could not attach this thread: the process is out of memory.");
    }
    world_lock(&gc->world);
    bool was_adopted = mutator_current() != NULL; /* by a stop, which has this lock */
    if (!was_adopted) {
        lull_thread_v1_ = &self->fast;
        signals_settle_mask();
        registry_add(&gc->world.threads, self);
    }
    end_transit();
    world_unlock(&gc->world);
    if (was_adopted)
        metadata_free(self);
    return true;
}

/* glibc allocates for all but the first keys. Without the key, a stop finds that the thread has ended. */
void attach_take(mutator *self)
{
    enum { KEYS_IN_DESCRIPTOR = 32 };
    if (detach_key < KEYS_IN_DESCRIPTOR)
        pthread_setspecific(detach_key, self);
    lull_thread_v1_ = &self->fast;
}

/* Leaves the thread running. Says whether lull was. */
static bool try_to_attach(const char *name)
{
    KEEP_ERRNO;
    collector *gc = instance_lock();
    bool good = runtime_attach(gc, name);
    end_transit();
    instance_unlock();
    if (good && mutator_is_safe(mutator_current())) /* it is running if it was adopted meanwhile */
        safe_leave(mutator_current());
    return gc != NULL;
}

int lull_thread_attach(const char *name)
{
    KEEP_ERRNO;
    mutator *self = mutator_current();
    if (self)
        nesting_open(self, name, false);
    else
        try_to_attach(name);
    return mutator_current() ? 0 : -1;
}

void lull_thread_detach(void)
{
    KEEP_ERRNO;
    mutator *self = mutator_current();
    if (self && !nesting_close(self, false))
        runtime_release();
}

static void detach(bool may_stay)
{
    KEEP_ERRNO;
    mutator *self = mutator_current();
    if (!self || (may_stay && load_relaxed(attach_is_for_life)))
        return;
    wait_abandon(self);
    if ((self->fiber || self->exited_on_fiber) && !mutator_is_safe(self))
        runtime_follow_exit(self);
    nesting_end(self);
    collector *gc = runtime_collector();
    safe_enter_for_good(self);
    head_count_enter(&visitors); /* it still uses the lock when it is no longer attached */
    world_lock(&gc->world);
    bool stays = may_stay && load_relaxed(attach_is_for_life); /* INV-ADOPTED */
    mutator *retired = NULL;
    if (!stays) {
        pthread_setspecific(detach_key, NULL);
        lull_thread_v1_ = &unattached_thread;
        retired = runtime_unregister(gc, self);
    }
    if (attach_has_departed)
        attach_begin_transit();
    bool has_ended_threads = !stays && gc->world.has_ended_threads;
    world_unlock(&gc->world);
    if (has_ended_threads) /* where threads are only adopted, nobody attaches */
        runtime_forget_ended_threads(gc);
    head_count_leave(&visitors);
    if (stays)
        safe_leave(self);
    else if (signals_blocked_in_name)
        signals_settle_mask();
    registry_reclaim(retired);
    end_transit();
}

void runtime_detach(void)
{
    detach(false);
}

void runtime_release(void)
{
    detach(true);
}

static void give_back(UNUSED const int *unused)
{
    const mutator *self = mutator_current();
    if (self && !self->fiber) /* which is exiting there, and detaches later */
        runtime_release();
}

void *runtime_call_borrowed(void *(*call)(void *), void *argument)
{
    __attribute__((cleanup(give_back), unused)) const int borrowed = 0;
    return call(argument);
}

mutator *runtime_enter_slow(const char *action)
{
    mutator *self = mutator_current();
    wait_abandon(self);
    if (self && !mutator_is_safe(self))
        return self;
    if (self)
        error_fatal("thread \"%s\" tried to %s inside a blocking call: use lull_call_managed to come back in first",
                    thread_name_own(self).text, action);
    return lull_thread_attach(NULL) == 0 ? mutator_current() : NULL;
}

mutator *runtime_enter_or_abort(const char *action)
{
    mutator *self = runtime_enter(action);
    if (!self)
        error_fatal("could not %s: %s", action, error_last());
    return self;
}

mutator *runtime_enter_if_running(const char *action)
{
    if (mutator_current())
        return runtime_enter(action);
    if (try_to_attach(NULL) && !mutator_current())
        error_fatal("could not %s: %s", action, error_last());
    return mutator_current();
}

void *lull_call_managed(void *(*call)(void *), void *argument)
{
    mutator *self = mutator_current();
    if (!self) {
        runtime_enter_or_abort("enter a managed call");
        return runtime_call_borrowed(call, argument);
    }
    wait_abandon(self);
    return mutator_is_safe(self) ? runtime_call_managed(self, call, argument) : call(argument);
}
