/* The workers' part of a scavenge: copying everything that the pinned objects and remembered slots lead to. */
#pragma once

#include "collectors/parts/parts.h"

typedef struct scavenge_order {
    double copy_work;                 /* predicted, in nanoseconds */
    double thread_words, fiber_words; /* that the roots are expected to have */
    unsigned tenuring_threshold;      /* objects of this age are promoted */
    size_t survivor_capacity;
    bool starts_marking;
    bool greys;                  /* the old objects that roots and survivors name */
    bool promotes_everything;    /* make the young regions old as they are, without tracing */
    bool has_candidates;         /* whose sets need the slots of whatever becomes old */
    const uint32_t *old_regions; /* candidates */
    size_t old_region_count;
    young_large_freedom large_freedom;
    bool large_are_due;
    unsigned most_large_pauses;
} scavenge_order;

/* All fields are counts, so that workers' tallies can be added word by word. */
typedef struct scavenge_tally {
    size_t young_bytes, young_objects; /* copied out of young regions */
    size_t old_bytes, old_objects;     /* copied out of old ones */
    size_t promoted_bytes;
    size_t failed_objects; /* for which there was no room */
    size_t slots, stack_words;
    size_t fiber_words, pins;            /* the first is a part of the stack words */
    size_t survived_by_age[MAX_AGE + 1]; /* the young bytes, by their age before */
    size_t bytes_by_age[MAX_AGE + 1];    /* now in survivor regions */
} scavenge_tally;

typedef struct evacuation {
    const parts *parts;
    const scavenge_order *order;
    chunk_stack pinned;      /* objects */
    chunk_stack slots;       /* the remembered log */
    chunk_stack to_retained; /* old slots that point to retained young objects */
    _Alignas(CACHE_LINE) _Atomic size_t next_old_region;
    _Atomic size_t survivor_bytes; /* handed to workers */
    _Atomic size_t tally[sizeof(scavenge_tally) / sizeof(size_t)];
} evacuation;

/* Keeps an object of an evacuating region where it is. The caller has it to itself, and scans it. */
void evacuate_in_place(heap *heap, uintptr_t object, uint64_t header);
/* A worker_job on an evacuation. */
void evacuate_job(void *context, unsigned worker_id);
