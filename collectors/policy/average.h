/* A mean that forgets: each sample counts for `weight`, or for more while there are few. */
#pragma once

#include "support/basics.h"

typedef struct average {
    double value; /* a first guess until there is a sample */
    uint64_t samples;
} average;

static inline void average_add(average *mean, double sample, double weight)
{
    mean->samples++;
    mean->value += (sample - mean->value) * MAX(weight, 1 / (double)mean->samples);
}

static inline double clamp(double value, double low, double high)
{
    return MIN(MAX(value, low), high);
}
