/* The embedder's lock is the world's. A thread waits for it safe, but may hold it running: no stop can be in force
 * then, and it takes no other lock of lull's meanwhile. */
#include "runtime/embedder/calls.h"

#include "support/reentry.h"

static void *wait_for_lock(void *world)
{
    world_lock(world);
    return NULL;
}

void embedded_lock(void)
{
    world *world = &runtime_collector()->world;
    mutator *self = mutator_current();
    if (!embedding_lock_depth && !world_try_lock(world)) {
        if (self && !mutator_is_safe(self))
            safe_call(self, wait_for_lock, world);
        else
            world_lock(world);
    }
    embedding_lock_depth++;
}

void embedded_unlock(void)
{
    if (--embedding_lock_depth == 0)
        world_unlock(&runtime_collector()->world);
}

static __thread unsigned depth_before_fork;

/* A callback cannot give the lock up: it is safe, or in a slice, which forbids reentry a second time. */
static void give_up_for_fork(void)
{
    const mutator *self = mutator_current();
    if (!embedding_lock_depth || reentry_depth != 1 || (self && mutator_is_safe(self)))
        return;
    depth_before_fork = embedding_lock_depth;
    embedding_lock_depth = 1;
    embedded_unlock();
}

static void take_back_after_fork(void)
{
    for (; depth_before_fork; depth_before_fork--)
        embedded_lock();
}

/* lull's own handlers take the lock. These are registered later, so they run round those. */
bool embedded_prepare_for_forks(void)
{
    return pthread_atfork(give_up_for_fork, take_back_after_fork, take_back_after_fork) == 0 ||
           error_set("Could not register the handlers for fork: the process is out of memory.");
}

/* A callback may be in the middle of that work. */
void embedded_finish_collection(void)
{
    collector *gc = runtime_collector();
    if (embedding_lock_depth == 1 && !gc->heap.marking)
        embedding_finish_chores(gc);
}

/* The flag keeps the caller's waits in libc from becoming safe, after which it would wait for its own stop. */
void embedded_stop_others(void)
{
    if (mutator_current())
        lull_set_no_safepoint_(lull_self_(), 1);
    world_stop_others(&runtime_collector()->world);
}

void embedded_resume_others(void)
{
    world_resume(&runtime_collector()->world);
    if (mutator_current())
        lull_set_no_safepoint_(lull_self_(), 0);
}

bool embedded_may_wait_here(void)
{
    const mutator *self = mutator_current();
    return !reentry_depth && !(self && __atomic_load_n(&self->fast.no_safepoint, __ATOMIC_RELAXED)); /* its own */
}
