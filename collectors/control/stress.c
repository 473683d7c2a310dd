#include "collectors/control/stress.h"

#include "collectors/control/allocation_failure.h"
#include "collectors/phases/full_pause.h"
#include "safepoint/safe.h"

enum { COUNTED_ALLOCATIONS = 2048, PAUSES_PER_DOUBLING = 8, PAUSES_PER_FULL_ONE = 24 };

static void *collect(void *context)
{
    collector *gc = context;
    world_lock(&gc->world);
    /* Or an object that has become old would not move before a megabyte had been allocated. */
    if (++gc->stress_pauses % PAUSES_PER_FULL_ONE == 0)
        pause_full(gc, (full_order){.cause = "StressGC"});
    else
        allocation_collect_young(gc, YOUNG_EDEN_FULL, NULL, false);
    world_unlock(&gc->world);
    return NULL;
}

bool stress_count_allocation(collector *gc, mutator *self)
{
    uint64_t interval = gc->options.stress_interval;
    /* relaxed: only a count. */
    uint64_t earlier = add_relaxed(gc->stress_allocations, 1);
    if (!interval && earlier >= COUNTED_ALLOCATIONS)
        return false;
    if (!interval)
        interval = MAX(((uint64_t)1 << (63 - __builtin_clzll(earlier | 1))) / PAUSES_PER_DOUBLING, 1);
    if (earlier && earlier % interval == 0)
        safe_call(self, collect, gc);
    return true;
}
