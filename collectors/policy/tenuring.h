/* When survivors become old. */
#pragma once

#include "support/basics.h"

enum { AGES = 16 };

/* HotSpot's rule: the age at which the survivors so far exceed `desired_bytes`, up to `maximum`. */
unsigned tenuring_threshold(const size_t bytes_by_age[AGES], size_t desired_bytes, unsigned maximum);

/* Shortcuts for survivors that are seen not to die. Each is taken for a number of pauses and then tested again. */
typedef struct tenuring_mode {
    unsigned pauses_at_once; /* promote at first survival */
    unsigned pauses_whole;   /* promote the young regions without tracing */
    unsigned pauses_all_survived;
} tenuring_mode;

typedef struct tenuring_sample {
    size_t young_bytes, survived_bytes;          /* of a traced pause */
    size_t survivor_bytes, survived_again_bytes; /* the parts of those that had survived before */
} tenuring_sample;

void tenuring_observe(tenuring_mode *tenuring, const tenuring_sample *sample);

static inline bool tenuring_all_survives(const tenuring_mode *tenuring)
{
    return tenuring->pauses_all_survived >= 2;
}
