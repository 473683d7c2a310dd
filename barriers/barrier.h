/* What follows a store into an old object or a handle. The storing thread is busy from before it reads the old value
 * until this returns, so no pause falls between a store and its record.
 *
 * INV-SNAPSHOT: every old object that is reachable when marking starts ends up marked.
 * A store may cut the last path to one, so the overwritten value is logged. The new value needs no log: it was in the
 * snapshot, or is young, or was born marked. If two threads overwrite a slot at once, the value that the slot had when
 * marking started is still seen by the first of them. */
#ifndef LULL_BARRIERS_BARRIER_H
#define LULL_BARRIERS_BARRIER_H

#include "barriers/remembered.h"
#include "safepoint/mutator.h"

typedef struct barrier {
    heap *heap;
    chunk_pool *pool;
    chunk_stack *grey; /* the marker's queue */
    remembered_log log;
} barrier;

/* Hands over the thread's unfinished buffers. It is stopped, or is the caller. */
void barrier_flush(barrier *barrier, mutator *thread);

/* Returns whether it handed over a full buffer, after which the collector may need the thread's attention. */
HOT bool barrier_record(barrier *barrier, mutator *self, const uintptr_t *slot, uintptr_t before, uintptr_t after)
{
    const heap *heap = barrier->heap;
    chunk *full = NULL;
    if (heap->marking && heap_in_snapshot(heap, before) && !heap_is_marked(heap, before)) {
        full = chunk_append(barrier->pool, &self->overwritten, before);
        if (UNLIKELY(full))
            chunk_push(barrier->pool, barrier->grey, full);
    }
    region_kind kind = heap_kind_of(heap, after);
    /* A slot that pointed to a young object is in the log already. */
    if ((kind_is_young(kind) || kind == REGION_CANDIDATE) && !kind_is_young(heap_kind_of(heap, before))) {
        remembered_add(&barrier->log, &self->remembered, slot);
        return full || !self->remembered;
    }
    return full != NULL;
}

#endif
