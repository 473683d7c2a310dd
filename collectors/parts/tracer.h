/* One thread's marking: what it does with each item of the queue. mark.h says why it is safe. */
#pragma once

#include "collectors/parts/mark.h"
#include "support/chunks.h"

enum { WORD_RING = 16 };

typedef struct tracer {
    work_stack work;
    const heap *heap;
    bool has_plain, is_under_valgrind;
    bool queues_bytes; /* plain objects that have nothing to scan, so that the watcher of ephemerons sees them */
    _Atomic uint64_t *misses;
    struct embedder *embedder;
    /* Ambiguous words that have been read and not looked up. None waits when a call returns. */
    size_t words_in, words_out;
    uintptr_t words[WORD_RING];
} tracer;

/* Its stack is not open yet. */
tracer tracer_for(const marker *marker);

/* Does about one round of what is on the private stack. Returns the work done. */
size_t tracer_round(tracer *self);
/* Works off one item. Returns the object that this has marked, or is the first to scan; else 0. */
uintptr_t tracer_step(tracer *self, uintptr_t item);

/* A slot_visitor on a tracer. */
HOT void tracer_grey_slot(void *context, uintptr_t *slot)
{
    tracer *self = context;
    uintptr_t reference = slot_load(slot);
    if (heap_in_snapshot(self->heap, reference))
        work_push(&self->work, reference);
}
