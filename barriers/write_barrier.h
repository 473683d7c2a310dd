/* The write barrier's slow path, for a store into an old object or a handle: SATB logging and the remembered log. The
 * thread is in a no-safepoint section from before it reads the old value, so no pause splits a store from its record.
 */
#pragma once

#include "barriers/remembered_log.h"
#include "barriers/satb.h"
#include "heap/young_large.h"
#include "safepoint/mutator.h"

typedef struct barrier {
    heap *heap;
    satb_queue satb;
    remembered_log log;
} barrier;

/* Hands over the thread's unfinished buffers. It is stopped, or is the caller. */
static inline void barrier_flush(barrier *barrier, mutator *thread)
{
    satb_flush(&barrier->satb, &thread->satb_buffer);
    remembered_flush(&barrier->log, &thread->remembered);
}

/* The new value of a store, which incremental update must not miss (INV-UPDATE). */
HOT void barrier_shade(barrier *barrier, mutator *self, uintptr_t after)
{
    const heap *heap = barrier->heap;
    if (heap->marking && heap_has_plain(heap) && satb_log(&barrier->satb, &self->satb_buffer, heap, after))
        self->has_filled_buffer = true;
}

HOT void barrier_remember(barrier *barrier, mutator *self, const uintptr_t *slot, uintptr_t before, uintptr_t after)
{
    const heap *heap = barrier->heap;
    /* A slot that pointed to a young object is in the log already. */
    if ((heap_has(heap, after, IS_REMEMBERED) || young_large_entry_of(heap, after)) &&
        !heap_has(heap, before, IS_YOUNG) && remembered_add(&barrier->log, &self->remembered, slot))
        self->has_filled_buffer = true;
}

HOT void barrier_record(barrier *barrier, mutator *self, const uintptr_t *slot, uintptr_t before, uintptr_t after)
{
    ASSERT_IN(NO_SAFEPOINT);
    const heap *heap = barrier->heap;
    if (satb_log(&barrier->satb, &self->satb_buffer, heap, before))
        self->has_filled_buffer = true;
    barrier_shade(barrier, self, after);
    barrier_remember(barrier, self, slot, before, after);
}
