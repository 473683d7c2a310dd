/* The old regions that mixed pauses may evacuate, and the concurrent building of their remembered sets.
 *
 * A pause makes the candidates known to the barrier and the scavenger, which record every slot written or promoted from
 * then on. A walk over the objects that were old before finds the rest. Young pauses promote into the regions that it
 * walks; an object's bits are set after its contents and in ascending order, so the walk sees a whole object or none.
 */
#pragma once

#include "collectors/parts/roots.h"
#include "collectors/parts/sweep.h"

typedef struct candidates {
    const parts *parts;
    uint32_t *regions; /* best first */
    size_t first, count;
    uintptr_t *sets;
    extent set_space;
    size_t set_used; /* in entries */
    region_walk walk;
    root_tasks roots;
} candidates;

bool candidates_init(candidates *set, const parts *parts);
void candidates_destroy(candidates *set);

/* After a sweep: takes the region from the allocators. False if one has it, or there is no room for its set. */
bool candidates_add(candidates *set, size_t index);
/* In a pause. */
void candidates_begin_rebuild(candidates *set);
/* Returns false if it found nothing to do. */
bool candidates_rebuild_until(candidates *set, uint64_t deadline);
bool candidates_rebuild_has_work(const candidates *set);

/* The rest are for pauses in which nobody rebuilds. */

/* The candidate after the first `taken`, or null. Gives up those that cannot be evacuated on the way. */
const region *candidates_peek(candidates *set, size_t taken);
/* Makes the rest ordinary old regions again. */
void candidates_drop(candidates *set);
/* Outside a pause, when there are none: gives the sets' memory back. */
void candidates_release_sets(candidates *set);
