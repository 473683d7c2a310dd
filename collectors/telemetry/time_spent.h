/* Where a pause's time went, for one that missed its target. Times are nanoseconds. */
#pragma once

#include "collectors/parts/scavenge.h"
#include "collectors/policy/predictor.h"
#include "collectors/telemetry/miss_cause.h"

typedef struct time_spent {
    uint64_t on[MISS_CAUSES];
} time_spent;

/* Slots and copying are one job, so their time is shared out by the model's prices. */
time_spent miss_time_of_scavenge(const scavenge_result *result, const predictor *model);
/* Gives what is left of `duration` to `rest`, and returns the cause with the most time. */
miss_cause miss_largest_cause(time_spent *spent, uint64_t duration, miss_cause rest);
