/* Figures that anybody may read at any time. */
#pragma once

#include "collectors/telemetry/miss_cause.h"
#include "support/histogram.h"

typedef struct counters {
    _Atomic uint64_t young_pauses, mixed_pauses, full_pauses, concurrent_cycles, missed_pauses, evacuation_failures;
    _Atomic uint64_t copied_bytes, promoted_bytes, born_old_bytes, misses[MISS_CAUSES];
    _Atomic uint64_t minor_cycles;          /* a part of the concurrent ones */
    _Atomic uint64_t leader_time;           /* the processor time of the program's threads while they led pauses */
    _Atomic uint64_t failed_allocations[2]; /* by lull_shortage */
    _Atomic uint64_t old_garbage_bytes;     /* that the last marking found */
    histogram pauses, stalls;
} counters;
