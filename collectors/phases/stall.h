/* Timing a delay of one thread that may have pauses inside it. They have figures of their own. */
#pragma once

#include "collectors/phases/pause.h"

/* A clock that stands still while the world is stopped. */
static inline uint64_t stall_clock(const collector *gc)
{
    const durations *stalls = gc->events.stalls;
    return os_now() - load_relaxed(gc->counters.pauses.total) - load_relaxed(stalls[STALL_ABANDONED_STOP].total) -
           load_relaxed(stalls[STALL_SNAPSHOT].total);
}

/* Counts the time since that reading, unless it is no more than any slow path may take. */
static inline void stall_end(collector *gc, stall_kind kind, uint64_t began)
{
    uint64_t duration = less_or_zero(stall_clock(gc), began);
    if (duration >= 100 * MICROSECOND)
        pause_count_stall(gc, kind, duration);
}

/* The stalls so far that show a cycle to be late. */
static inline uint64_t stall_count_for_cycles(const collector *gc)
{
    uint64_t count = 0;
    for (size_t bucket = 0; bucket <= DURATION_BOUNDS; bucket++)
        count += load_relaxed(gc->events.stalls[STALL_ASSIST].counts[bucket]) +
                 load_relaxed(gc->events.stalls[STALL_ALLOCATION].counts[bucket]);
    return count;
}

static inline uint64_t stall_time_for_cycles(const collector *gc)
{
    return load_relaxed(gc->events.stalls[STALL_ASSIST].total) +
           load_relaxed(gc->events.stalls[STALL_ALLOCATION].total);
}
