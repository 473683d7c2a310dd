/* The sizes of the heap and its generations. Sizes are goals: none of them makes an allocation fail. */
#pragma once

#include "collectors/policy/average.h"

/* The heap that this much live data asks for, beside a young generation of `young` bytes or of one part in
 * `new_ratio` + 1, whichever is more. A ratio of 0 leaves only the first. */
size_t sizing_capacity(size_t live, size_t young, size_t new_ratio);
/* The same for plain memory without -Xmx. Its programs come from malloc or BDW, and are held to their footprints. */
size_t sizing_frugal_capacity(size_t live, size_t young);
/* The young generation's size: its goal, unless the old objects need a part of that. */
size_t sizing_young(size_t goal, size_t capacity, size_t old_bytes);
/* The promotion guarantee: whether a young pause may go ahead. */
bool sizing_can_promote(size_t old_room, size_t young_bytes, double average_promotion, bool takes_risks);

/* The share of the time that pauses take. */
typedef struct overhead {
    double young_time, full_time, running_time; /* these fade */
    average young_pause;
} overhead;

void overhead_observe(overhead *cost, double pause, bool full, double time_since_last);
double overhead_share(const overhead *cost);

/* The share of promotion that takes free regions although there are holes, because it does not fit them. */
typedef struct spill {
    double promoted_bytes, spilled_bytes; /* these fade */
    double share;
} spill;

void spill_observe(spill *seen, double promoted_bytes, double spilled_bytes, double region_bytes);

typedef struct sizing_decision {
    double young_factor;
    int threshold_change;
    const char *reason;
} sizing_decision;

/* Parallel's goals, in order: the pause target (0 if none), the time ratio, a small footprint. */
sizing_decision sizing_adapt(const overhead *cost, double target, double time_ratio);

/* Counts the full pauses in a row that took nearly all the time and freed nearly nothing. True at the limit. */
bool sizing_overhead_exceeded(unsigned *count, double time_share, double free_share);
