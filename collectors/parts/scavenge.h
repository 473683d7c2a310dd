/* The scavenger: a parallel, mostly-copying (Bartlett) collector of the young regions, and of the old ones that a
 * mixed pause adds to the collection set.
 *
 * 1. Stacks, registers and ranges are scanned conservatively, and each object that they may point to is pinned. All of
 *    that is done before anything is forwarded.
 * 2. Workers copy what the pinned objects and the remembered slots lead to, depth first and with work stealing, into
 *    survivor PLABs or holes in old regions. An object for which there is no room is retained in place.
 * 3. Regions without retained objects are freed. The others stay eden, or become old.
 *
 * Retained objects are recorded in the mark bitmap, which marking does not use for young regions and which is idle
 * during mixed pauses. */
#pragma once

#include "collectors/parts/evacuate.h"

typedef struct scavenge_result {
    scavenge_tally tally;
    size_t tenured_large_bytes;
    unsigned workers_wanted, workers_used; /* for copying */
    uint64_t roots_time, copy_time, finish_time;
    uint64_t fixed_roots_time; /* the part for threads, ranges and plain memory, which no size of eden changes */
} scavenge_result;

/* In a pause, after roots_retire_tlabs. `scratch` has room for the index of every region. */
scavenge_result scavenge(const parts *parts, const scavenge_order *order, uint32_t *scratch);
