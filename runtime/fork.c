/* fork.
 *
 * The child needs lull's state whole, so no thread may be changing it: the forking thread takes the instance's and the
 * world's lock, closes the gate, and has the other threads rendezvous (INV-RENDEZVOUS in safepoint/world.h). It cannot
 * stop them, because fork goes on to take the locks of malloc and stdio, which a thread stopped by the signal may have.
 *
 * Handlers prepare in the reverse order of their registration. These are registered before main, so the program's own
 * have their locks, and the allocator's have not, by the time of the rendezvous.
 *
 * A signal handler may fork, and nothing tells that from any other call. It may be on an alternate stack, or have split
 * an allocation. So the forking thread never becomes safe by itself: if a pause comes first, the stop signal stops it.
 *
 * If the handler has interrupted lull itself, the locks cannot be had, and the fork goes ahead with none. That leaves
 * the parent as it was. The child is stranded: it can exec or exit, which is all that POSIX promises it, and it aborts
 * when it needs the collector. */
#include "runtime/fork.h"

#include "collectors/control/startup.h"
#include "heap/types.h"
#include "runtime/commands/connection.h"
#include "runtime/core/command_thread.h"
#include "runtime/core/exit.h"
#include "runtime/core/visit.h"
#include "runtime/diagnostics/listener.h"
#include "runtime/diagnostics/sampler.h"
#include "runtime/objects/out_of_memory.h"
#include "runtime/references/buffers.h"
#include "runtime/references/cleaners.h"
#include "safepoint/signals.h"
#include "support/arena.h"
#include "support/log/log.h"
#include "support/metadata.h"
#include "support/os_thread.h"
#include "support/reentry.h"

#include <string.h>
#include <unistd.h>

/* Under the instance's lock. The first thread is the one whose stack stays; a child has it only if it forked. */
static bool has_first_thread = true;
static pid_t first_thread, forking_thread;

static __thread unsigned unprepared_forks;
static __thread uint64_t masked_for_fork;

/* No handler may fork in the middle of a fork, where glibc has its own locks. */
static void mask_signals(void)
{
    sigset_t set;
    uint64_t mask, before;
    sigfillset(&set); /* leaves out glibc's own */
    sigdelset(&set, SIGSEGV);
    sigdelset(&set, SIGBUS);
    sigdelset(&set, SIGSYS);
    memcpy(&mask, &set, sizeof mask);
    mask &= ~signals_reserved();
    os_mask_signals(SIG_BLOCK, &mask, &before);
    masked_for_fork = mask & ~before;
}

static bool has_interrupted_lull(void)
{
    const mutator *self = mutator_current();
    return reentry_depth || (self && __atomic_load_n(&self->fast.no_safepoint, __ATOMIC_RELAXED)); /* its own */
}

/* world_lock would help with a pause, which only a safe thread may. */
static void lock_world_in_any_state(world *world)
{
    add_relaxed(world->queued, 1);
    for (unsigned turns = 0; !world_try_lock(world);)
        os_spin(&turns);
    sub_relaxed(world->queued, 1);
}

static void before_fork(void)
{
    KEEP_ERRNO;
    if (reentry_is_stranded || has_interrupted_lull()) {
        unprepared_forks++;
        return;
    }
    mask_signals();
    collector *gc = instance_lock();
    if (gc) {
        lock_world_in_any_state(&gc->world);
        gate_close(&gc->gate);
        world_begin_rendezvous(&gc->world);
    }
    first_thread = has_first_thread ? getpid() : 0;
    forking_thread = gettid();
    sampler_before_fork();
    types_lock_for_fork();
    log_before_fork();
    arena_at_fork(BEFORE_FORK);
    SCHEDULE_POINT(FORKING);
}

static void release_locks(void)
{
    collector *gc = runtime_collector();
    types_unlock_after_fork();
    if (gc) {
        world_end_rendezvous(&gc->world);
        gate_open(&gc->gate);
        world_unlock(&gc->world);
    }
    instance_unlock();
    os_mask_signals(SIG_UNBLOCK, &masked_for_fork, NULL);
}

static void after_fork_in_parent(void)
{
    if (unprepared_forks) {
        unprepared_forks--;
        return;
    }
    arena_at_fork(AFTER_FORK_IN_PARENT);
    log_after_fork_in_parent();
    sampler_after_fork(false);
    release_locks();
}

static bool is_on_stack(const mutator *thread, uintptr_t address)
{
    return address >= thread->stack_low && address < thread->stack_high;
}

/* Its stack will be used again or unmapped. */
static void forget_roots_on_stack(collector *gc, const mutator *thread)
{
    lull_fiber *fiber;
    FOR_EACH_STRIPED (fiber, &gc->fibers.listed, listed_link)
        if (is_on_stack(thread, fiber->low))
            fiber->stack = (stack_view){.pointer = (const uintptr_t *)fiber->high};
    root_range *range, *next;
    cds_list_for_each_entry_safe (range, next, &gc->roots.ranges, link) {
        if (is_on_stack(thread, (uintptr_t)range->start)) {
            cds_list_del(&range->link);
            metadata_free(range);
        }
    }
}

static void forget_thread(collector *gc, mutator *thread)
{
    /* It may have been anywhere but in a no-safepoint section, just like one that the signal has stopped. */
    static const ucontext_t anywhere;
    store_relaxed(thread->state, MUTATOR_SAFE);
    thread->stack.interrupted = &anywhere;
    fiber_abandon(thread);
    if (thread->id != first_thread)
        forget_roots_on_stack(gc, thread);
    registry_reclaim(runtime_unregister(gc, thread));
}

static void adopt(collector *gc)
{
    mutator *self = mutator_current(), *thread, *next;
    world_after_fork(&gc->world);
    cds_list_for_each_entry_safe (thread, next, &gc->world.threads.mutators, link)
        if (thread != self)
            forget_thread(gc, thread);
    if (self) {
        self->id = gettid();
        store_relaxed(self->state, load_relaxed(self->state) & MUTATOR_SAFE); /* a child inherits no pending signal */
        mutator_set_limit(self, self->open_limit = 0); /* so that its next allocation starts lull's threads */
    }
    collector_forget_threads(gc);
    store_relaxed(gc->direct.bytes, gc->direct.added_bytes);
    instance_closers = 0;
    cleaners_after_fork(gc);
    buffers_after_fork();
}

static void after_fork_in_child(void)
{
    KEEP_ERRNO;
    log_after_fork_in_child();
    if (unprepared_forks) {
        unprepared_forks--;
        reentry_is_stranded = true;
        exit_forget_hold();
        if (mutator_current()) /* so that its libc calls do not become waits, and wait for the parent's pause */
            lull_set_no_safepoint_(&mutator_current()->fast, 1);
        return;
    }
    arena_at_fork(AFTER_FORK_IN_CHILD);
    registry_after_fork();
    attach_after_fork();
    os_thread_after_fork();
    has_first_thread = forking_thread == first_thread;
    head_count_forget(&visitors);
    head_count_forget(&guests);
    runtime_forget_listeners(runtime_collector());
    shortage_after_fork();
    command_thread_after_fork();
    connection_after_fork();
    sampler_after_fork(true);
    if (runtime_collector())
        adopt(runtime_collector());
    release_locks();
}

void fork_register_handlers(void)
{
    arena_free(arena_allocate(1)); /* an allocator registers its handlers when it is first used */
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0)
        error_fatal("could not register the handlers for fork: the process is out of memory");
}
