#include "collectors/policy/sizing.h"

#define FADE 0.9
#define CHEAP_ROOM ((size_t)16 << 20) /* with less, a cycle's fixed costs would show */

enum { PAUSES_OVER_LIMIT = 5, SPILL_MEMORY = 16 /* regions */ };

size_t sizing_capacity(size_t live, size_t young, size_t new_ratio)
{
    return 2 * live + MAX(young, new_ratio ? 2 * live / new_ratio : 0);
}

size_t sizing_frugal_capacity(size_t live, size_t young)
{
    return live + MAX(live / 8 * 5, MIN(live, CHEAP_ROOM)) + young;
}

size_t sizing_young(size_t goal, size_t capacity, size_t old_bytes)
{
    if (old_bytes <= less_or_zero(capacity, goal) / 10 * 9)
        return goal;
    return MIN(goal, less_or_zero(capacity, old_bytes) / 2);
}

bool sizing_can_promote(size_t old_room, size_t young_bytes, double average_promotion, bool takes_risks)
{
    return old_room >= young_bytes || (takes_risks && (double)old_room > average_promotion);
}

void overhead_observe(overhead *cost, double pause, bool full, double time_since_last)
{
    cost->young_time = cost->young_time * FADE + (full ? 0 : pause);
    cost->full_time = cost->full_time * FADE + (full ? pause : 0);
    cost->running_time = cost->running_time * FADE + time_since_last;
    if (!full)
        average_add(&cost->young_pause, pause, 0.5);
}

double overhead_share(const overhead *cost)
{
    double paused = cost->young_time + cost->full_time;
    return paused / MAX(paused + cost->running_time, 1);
}

void spill_observe(spill *seen, double promoted_bytes, double spilled_bytes, double region_bytes)
{
    double fade = 1 / (1 + promoted_bytes / (SPILL_MEMORY * region_bytes));
    seen->promoted_bytes = fade * (seen->promoted_bytes + promoted_bytes);
    seen->spilled_bytes = fade * (seen->spilled_bytes + spilled_bytes);
    /* Regions are taken whole, so the first says little. */
    seen->share = clamp((seen->spilled_bytes - region_bytes) / (seen->promoted_bytes + region_bytes), 0, 1);
}

sizing_decision sizing_adapt(const overhead *cost, double target, double time_ratio)
{
    double pause = cost->young_pause.value;
    if (target > 0 && pause > target)
        return (sizing_decision){MAX(0.9 * target / pause, 0.5), -1, "pause goal"};
    if (overhead_share(cost) > 1 / (1 + time_ratio)) {
        double factor = target > 0 ? clamp(0.9 * target / MAX(pause, 1), 1, 1.5) : 1.5;
        /* Survivors should burden whichever generation costs less now. */
        return (sizing_decision){factor, cost->full_time > cost->young_time ? 1 : -1, "throughput goal"};
    }
    return (sizing_decision){0.95, 0, "footprint"};
}

bool sizing_overhead_exceeded(unsigned *count, double time_share, double free_share)
{
    *count = time_share > 0.98 && free_share < 0.02 ? *count + 1 : 0;
    if (*count < PAUSES_OVER_LIMIT)
        return false;
    *count = 0; /* the program gets a chance to drop something */
    return true;
}
