#include "support/histogram.h"

static unsigned bucket_of(uint64_t nanoseconds)
{
    unsigned shift = 58 - (unsigned)__builtin_clzll(nanoseconds | HISTOGRAM_STEPS);
    return shift * HISTOGRAM_STEPS + (unsigned)(nanoseconds >> shift);
}

static uint64_t last_value_of(unsigned bucket)
{
    unsigned shift = bucket < 2 * HISTOGRAM_STEPS ? 0 : bucket / HISTOGRAM_STEPS - 1;
    return ((uint64_t)(bucket - shift * HISTOGRAM_STEPS + 1) << shift) - 1;
}

void histogram_record(histogram *durations, uint64_t nanoseconds)
{
    add_relaxed(durations->buckets[bucket_of(nanoseconds)], 1);
    add_relaxed(durations->total, nanoseconds);
    add_relaxed(durations->count, 1);
    /* relaxed: a maximum publishes nothing else. */
    uint64_t longest = load_relaxed(durations->longest);
    while (nanoseconds > longest && !atomic_compare_exchange_weak_explicit(&durations->longest, &longest, nanoseconds,
                                                                           memory_order_relaxed, memory_order_relaxed))
        continue;
}

uint64_t histogram_quantile(const histogram *durations, double quantile)
{
    double wanted = quantile * (double)load_relaxed(durations->count);
    uint64_t longest = load_relaxed(durations->longest), seen = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += load_relaxed(durations->buckets[bucket]);
        if (seen && (double)seen >= wanted)
            return MIN(last_value_of(bucket), longest);
    }
    return longest;
}

uint64_t histogram_within(const histogram *durations, uint64_t nanoseconds)
{
    uint64_t seen = 0;
    for (unsigned bucket = 0; bucket <= bucket_of(nanoseconds); bucket++)
        seen += load_relaxed(durations->buckets[bucket]);
    return seen;
}
