/* A histogram of durations, with 32 buckets to each doubling. Any thread may record or read at any time. */
#pragma once

#include "support/basics.h"

enum { HISTOGRAM_STEPS = 32, HISTOGRAM_BUCKETS = 60 * HISTOGRAM_STEPS };

typedef struct histogram {
    _Atomic uint64_t count, total, longest;
    _Atomic uint64_t buckets[HISTOGRAM_BUCKETS];
} histogram;

void histogram_record(histogram *durations, uint64_t nanoseconds);
uint64_t histogram_quantile(const histogram *durations, double quantile);
uint64_t histogram_within(const histogram *durations, uint64_t nanoseconds);
