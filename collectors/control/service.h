/* The service thread: gives memory back, touches it ahead for AlwaysPreTouch, leads postponed pauses, and collects in a
 * quiet process. */
#pragma once

#include "collectors/collector.h"

void *service_run(void *context);
/* With the world's lock: whether the thread has work before anybody wakes it. */
bool service_is_needed(const collector *gc);

static inline void service_wake(collector *gc)
{
    /* relaxed: the signal publishes it. */
    if (load_relaxed(gc->uncommitter.wakes_above) && exchange_relaxed(gc->uncommitter.wakes_above, 0))
        event_count_signal(&gc->service_thread.work, 1);
}

/* For whoever allocates `bytes`, in any context: ends the thread's sleep once there is memory to look after. */
static inline void service_note_allocation(collector *gc, size_t bytes)
{
    /* relaxed: a missed wake-up is made good by the next allocation. */
    size_t footprint = load_relaxed(gc->uncommitter.wakes_above);
    if (footprint && heap_backed_bytes(&gc->heap) + load_relaxed(gc->direct.bytes) + bytes > footprint)
        service_wake(gc);
}
