#include "collectors/control/postponement.h"

#define REST (500 * MICROSECOND)

enum { CROWD = 128, TLABS_EACH = 2, SHARES_EACH = 4 };

/* Only where lull sizes eden, and within the bounds that the program has set. */
static size_t overdraft(const collector *gc, size_t threads, size_t budget)
{
    if (threads < CROWD || gc->plan.has_generations || gc->options.young_bytes || gc->parts.embedder)
        return 0;
    size_t room = MIN(heap_free_bytes(&gc->heap) / 8, load_relaxed(gc->limits.capacity) / 16);
    size_t young = budget + load_relaxed(gc->limits.survivor_capacity);
    return MIN(MIN(threads * TLABS_EACH * SMALLEST_TLAB, room), less_or_zero(gc->options.max_young_bytes, young));
}

bool postponement_grant(collector *gc, const mutator *thread, size_t bytes)
{
    size_t threads = load_relaxed(gc->world.threads.awake.count), budget = load_relaxed(gc->limits.eden_budget);
    size_t extra = overdraft(gc, threads, budget);
    if (!extra || load_relaxed(gc->young.eden_bytes) + bytes > budget + extra ||
        thread->bytes_since_pause + bytes > SHARES_EACH * (budget + extra) / threads)
        return false;
    if (!load_relaxed(gc->has_postponed_pause) && !exchange_relaxed(gc->has_postponed_pause, true))
        event_count_signal(&gc->service_thread.work, 1);
    return true;
}

static bool is_still_due(const collector *gc)
{
    return load_relaxed(gc->young.eden_bytes) >= MAX(load_relaxed(gc->limits.eden_budget), 1) &&
           !load_relaxed(gc->service_thread.quitting);
}

bool postponement_await(collector *gc)
{
    if (!load_relaxed(gc->has_postponed_pause))
        return false;
    bool is_at_rest = false;
    while (is_still_due(gc) && !is_at_rest) {
        store_relaxed(gc->world.has_stirred, false);
        os_sleep(REST);
        is_at_rest = !load_relaxed(gc->world.has_stirred) && !world_is_stopping(&gc->world);
    }
    store_relaxed(gc->has_postponed_pause, false);
    return is_still_due(gc);
}
