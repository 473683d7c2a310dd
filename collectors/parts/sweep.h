/* The sweeper. When marking ends, the mark bitmap becomes the record of allocated objects, so sweeping a region is
 * counting its bits, clearing the other bitmap and offering its holes. It never touches a small object.
 *
 * No allocator owns a region that was old when marking ended until it has been swept, and a cursor gives each to one
 * sweeper. So sweepers may run through young pauses. */
#pragma once

#include "heap/heap.h"

/* Hands out each region that has been old since before an epoch. */
typedef struct region_walk {
    heap *heap;
    uint64_t epoch;
    _Atomic size_t next, end;
} region_walk;

/* In a pause: begins with the regions that are old now. The caller has just advanced the epoch. */
void region_walk_begin(region_walk *walk, heap *heap);
/* The next region, or NO_REGION. */
size_t region_walk_next(region_walk *walk, region_kind *kind);

static inline bool region_walk_is_over(const region_walk *walk)
{
    return load_relaxed(walk->next) >= load_relaxed(walk->end);
}

static inline double region_walk_progress(const region_walk *walk)
{
    return region_walk_is_over(walk) ? 1 : (double)load_relaxed(walk->next) / (double)load_relaxed(walk->end);
}

typedef struct sweeper {
    region_walk walk;
    _Atomic size_t live_bytes;
    bool clears_marks; /* this is the second walk */
} sweeper;

/* In a pause, after mark_end. */
void sweep_begin(sweeper *sweeper, heap *heap);
/* Returns false if it found nothing to do. */
bool sweep_until(sweeper *sweeper, uint64_t deadline);
/* After a sweep, while no slice is in it: starts a second walk, which clears the sticky marks. */
void sweep_begin_clearing(sweeper *sweeper);
