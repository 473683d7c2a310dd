/* The workers' part of a scavenge: copying everything that the pinned objects and remembered slots lead to. */
#ifndef LULL_COLLECTORS_PARTS_EVACUATE_H
#define LULL_COLLECTORS_PARTS_EVACUATE_H

#include "collectors/parts/scavenge.h"

typedef struct evacuation {
    const parts *parts;
    const scavenge_order *order;
    chunk_stack pinned;      /* objects */
    chunk_stack slots;       /* the remembered log */
    chunk_stack to_retained; /* old slots that point to young objects that stay */
    _Alignas(CACHE_LINE) _Atomic size_t next_old_region;
    _Atomic size_t survivor_bytes; /* handed to workers */
    _Atomic size_t tally[sizeof(scavenge_tally) / sizeof(size_t)];
} evacuation;

/* Keeps an object of an evacuating region where it is. The caller has it to itself, and scans it. */
void evacuate_in_place(heap *heap, uintptr_t object, uint64_t header);
/* A worker_job on an evacuation. */
void evacuate_job(void *context, unsigned seat);

#endif
