#include "collectors/phases/embedding.h"

#include "collectors/parts/embedder_marking.h"
#include "collectors/parts/embedder_roots.h"
#include "collectors/parts/links.h"

#include <limits.h>

#define FIRST_CHORES (20 * MICROSECOND) /* which are all that most programs have */

__thread unsigned embedding_lock_depth;

/* One of lull's threads may be attached, but allocates no plain memory. */
static bool is_programs_thread(void)
{
    return mutator_current() && mutator_current()->plain;
}

bool embedding_forbids_pause(const collector *gc)
{
    return gc->parts.embedder && (!is_programs_thread() || gc->parts.embedder->calls.forbids_collection());
}

static void do_chores(collector *gc, uint64_t deadline)
{
    embedder *self = gc->parts.embedder;
    embedder_do_chores(self, deadline);
    if (embedding_has_chore(gc))
        return;
    if (self->is_collecting && !gc->heap.marking) {
        self->is_collecting = false;
        self->calls.on_event(LULL_COLLECTION_ENDS);
    }
    event_count_signal(&gc->concurrent_threads.work, INT_MAX);
}

void embedding_finish_chores(collector *gc)
{
    if (embedding_has_chore(gc))
        do_chores(gc, OS_FOREVER);
}

bool embedding_do_chores(collector *gc, uint64_t deadline)
{
    if (!is_programs_thread() || !world_try_lock(&gc->world))
        return false;
    embedding_lock_depth++;
    do_chores(gc, deadline);
    embedding_lock_depth--;
    world_unlock(&gc->world);
    return true;
}

/* Another thread may be one that the program has never told the embedder of. */
static void require_known_stack(const embedder *self)
{
    const mutator *leader = mutator_current();
    if (!stack_cold_end(leader) && !embedder_ranges_hold(self, (uintptr_t)leader->stack.pointer))
        error_fatal("thread \"%s\" allocates on a stack that is not its own, and has not set that stack's bottom",
                    leader->name);
}

void embedding_stop(collector *gc, bool is_remark)
{
    embedder *self = gc->parts.embedder;
    void (*announce)(lull_embedder_event) = self->calls.on_event;
    embedding_lock_depth++;
    embedding_finish_chores(gc); /* if a full pause has come between */
    bool is_first = !self->is_collecting;
    self->is_collecting = true;
    if (is_first)
        announce(LULL_COLLECTION_BEGINS);
    announce(LULL_STOPPING);
    while (!world_stop(&gc->world)) /* the program may have taken locks that it releases only in a stop */
        continue;
    announce(LULL_STOPPED);
    if (is_first)
        announce(LULL_MARKING_BEGINS);
    embedder_begin_pushes(self, is_remark);
    announce(LULL_ROOTS_WANTED);
    require_known_stack(self);
    store_relaxed(self->awaits_program, false);
}

void embedding_resume(collector *gc)
{
    embedder *self = gc->parts.embedder;
    self->calls.on_event(LULL_RESUMING);
    world_resume(&gc->world);
    self->calls.on_event(LULL_RESUMED);
    do_chores(gc, os_now() + FIRST_CHORES);
    embedding_lock_depth--;
}

bool embedding_begin_sifting(collector *gc)
{
    bool begins = gc->parts.embedder && links_begin_sifting(gc->parts.embedder);
    if (begins)
        embedder_begin_chore(gc->parts.embedder, CHORE_SIFT_LINKS);
    return begins;
}

bool embedding_defers_remark(collector *gc)
{
    bool defers = embedding_forbids_pause(gc);
    if (defers)
        store_relaxed(gc->parts.embedder->awaits_program, true);
    return defers;
}
