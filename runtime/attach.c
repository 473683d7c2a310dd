/* Attaching and detaching threads. */
#include "runtime/visit.h"
#include "support/error.h"
#include "support/metadata.h"

static pthread_key_t detach_key;

/* If a later destructor attaches the thread again, the key is set again and this runs in the next round. */
static void detach_at_exit(void *unused)
{
    (void)unused;
    runtime_end_on_fiber();
    runtime_detach();
}

bool runtime_threads_start(void)
{
    return pthread_key_create(&detach_key, detach_at_exit) == 0 ||
           error_set("Could not create a thread-specific key: the process has used them all.");
}

void runtime_threads_stop(void)
{
    pthread_key_delete(detach_key);
}

mutator *runtime_unregister(collector *gc, mutator *thread)
{
    mutator_retire_buffer(thread, &gc->heap);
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
    runtime_forget_ended_threads(gc);
    mutator *self = mutator_new(&gc->world, name);
    if (!self)
        return false;
    if (pthread_setspecific(detach_key, self) != 0) {
        metadata_free(self);
        return error_set("Could not attach this thread: the process is out of memory.");
    }
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, gc->world.signal);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    lull_thread_v1_ = &self->fast;
    world_lock(&gc->world);
    registry_add(&gc->world.threads, self);
    world_unlock(&gc->world);
    return true;
}

/* Leaves the thread running. Says whether lull was. */
static bool try_to_attach(const char *name)
{
    KEEP_ERRNO;
    collector *gc = runtime_hold();
    bool good = runtime_attach(gc, name);
    runtime_release();
    if (good)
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
        runtime_detach();
}

void runtime_detach(void)
{
    KEEP_ERRNO;
    mutator *self = mutator_current();
    if (!self)
        return;
    nesting_end(self);
    collector *gc = runtime_collector();
    safe_enter_for_good(self);
    pthread_setspecific(detach_key, NULL);
    head_count_enter(&visitors); /* it still uses the lock when it is no longer attached */
    world_lock(&gc->world);
    lull_thread_v1_ = &unattached_thread;
    mutator *retired = runtime_unregister(gc, self);
    world_unlock(&gc->world);
    head_count_leave(&visitors);
    registry_reclaim(retired);
}

mutator *runtime_enter_slow(const char *action)
{
    const mutator *self = mutator_current();
    if (self)
        error_fatal("thread \"%s\" tried to %s inside a blocking call: use lull_call_managed to come back in first",
                    self->name, action);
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
