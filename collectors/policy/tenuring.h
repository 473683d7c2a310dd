/* When survivors become old. */
#pragma once

#include "collectors/policy/average.h"

enum { AGES = 16 };

/* HotSpot's rule: the age at which the survivors so far exceed `desired_bytes`, up to `maximum`. */
unsigned tenuring_threshold(const size_t bytes_by_age[AGES], size_t desired_bytes, unsigned maximum);

/* Shortcuts for survivors that are seen not to die. Each is taken for a number of pauses and then tested again. */
typedef struct tenuring_mode {
    unsigned pauses_capped, cap; /* the threshold stays below the age from which they do not die */
    unsigned pauses_whole;       /* promote the young regions without tracing */
    unsigned pauses_all_survived;
    bool whole_is_cheaper;    /* than tracing, even if much of eden is dead */
    bool survivors_die;       /* a third of them or more, when there last were enough to tell */
    average tracing_cost;     /* of a young byte, with what its promoted part costs the cycles */
    size_t kept_by_age[AGES]; /* what the last pause left in the survivor regions */
} tenuring_mode;

typedef struct tenuring_sample {
    size_t young_bytes;
    const size_t *survived_by_age; /* the bytes that the pause copied, by their age before */
    const size_t *kept_by_age;     /* those that stay young, by their age now */
} tenuring_sample;

/* After a pause that traced, and after one that promoted the young regions whole. */
void tenuring_observe(tenuring_mode *tenuring, const tenuring_sample *sample);
void tenuring_observe_whole(tenuring_mode *tenuring);

/* Nanoseconds of the program's time, for each young byte. */
typedef struct tenuring_costs {
    double tracing, whole; /* the last pause, and one that promotes whole; both with the cycles that they lead to */
    double tolerable;
} tenuring_costs;

/* After tenuring_observe. If objects outlive the largest eden that the target allows, but not by much, it can be
 * cheaper to leave all of them to the cycles than to copy a part. */
void tenuring_weigh(tenuring_mode *tenuring, tenuring_costs costs);

static inline bool tenuring_all_survives(const tenuring_mode *tenuring)
{
    return tenuring->pauses_all_survived >= 2;
}
