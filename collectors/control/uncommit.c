#include "collectors/control/uncommit.h"

#include "collectors/phases/limits.h"
#include "heap/release.h"
#include "support/log/log.h"

#define SPIKE_IS_OVER_AFTER (2 * SECOND)
#define REGROWTH (4 * MIB)
#define STEP (50 * MICROSECOND) /* of work, and of rest, so that phases can change and the program can run */

static void wake_service_thread(collector *gc)
{
    if (load_relaxed(gc->service_thread.quitting))
        return;
    if (!thread_group_start(&gc->service_thread, 1))
        error_warn("unused memory is not given back: %s", error_last());
    event_count_signal(&gc->service_thread.work, 1);
}

void uncommit_shrink(collector *gc, shrink_occasion occasion)
{
    const ergonomics *policy = &gc->ergonomics;
    size_t before = policy->limits.capacity;
    gc->uncommitter.has_timer = false;
    if (ergonomics_shrink(&gc->ergonomics, HEAP_SAMPLE(gc), occasion))
        gc->uncommitter.shrink_at = 0;
    if (policy->limits.capacity >= before)
        return;
    limits_publish(gc);
    gc->uncommitter.has_surplus = true;
    log_line(LOG_GC_LULL_ERGO, LOG_INFO, "Shrink the heap from %zuK to %zuK: %zuK are alive", before / KIB,
             policy->limits.capacity / KIB, policy->live_bytes / KIB);
}

static void after_marking(collector *gc)
{
    uncommitter *self = &gc->uncommitter;
    if (!ergonomics_spike_has_passed(&gc->ergonomics, 0)) {
        self->shrink_at = 0;
        self->has_timer = false;
    } else if (!self->shrink_at) {
        self->shrink_at = os_now() + SPIKE_IS_OVER_AFTER;
        self->has_timer = true;
        wake_service_thread(gc);
    } else if (os_now() >= self->shrink_at) {
        uncommit_shrink(gc, SHRINK_AFTER_MARKING);
        wake_service_thread(gc);
    }
}

static void advise_huge_pages(collector *gc, bool wanted)
{
    ASSERT_IN(WORLD_LOCKED);
    if (!gc->options.transparent_huge_pages || gc->uncommitter.refuses_huge_pages != wanted)
        return;
    gc->uncommitter.refuses_huge_pages = !wanted;
    heap_advise_huge_pages(&gc->heap, wanted);
    release_count_huge_pages(&gc->heap);
}

void uncommit_notice(collector *gc)
{
    ASSERT_IN(WORLD_LOCKED);
    uint64_t markings = load_relaxed(gc->counters.full_pauses) + load_relaxed(gc->counters.concurrent_cycles);
    if (markings != gc->uncommitter.markings)
        after_marking(gc);
    gc->uncommitter.markings = markings;
    if (gc->ergonomics.is_busy &&
        less_or_zero(heap_backed_bytes(&gc->heap), REGROWTH) > gc->uncommitter.backed_bytes_left)
        advise_huge_pages(gc, true);
    if (gc->options.always_pretouch && gc->ergonomics.limits.capacity > gc->uncommitter.touched_bytes)
        wake_service_thread(gc);
}

void uncommit_after_request(collector *gc, size_t tenured_before)
{
    if (ergonomics_spike_has_passed(&gc->ergonomics, tenured_before))
        uncommit_shrink(gc, SHRINK_AFTER_MARKING);
    if (gc->uncommitter.has_surplus)
        wake_service_thread(gc);
}

/* False if lull is stopping. */
static bool pass_gate(collector *gc)
{
    while (!load_relaxed(gc->service_thread.quitting)) {
        os_sleep(STEP);
        if (gate_enter(&gc->gate))
            return true;
    }
    return false;
}

/* Keeps the lowest free regions, which are used first, as far as the heap's size goes. */
static void uncommit_regions(collector *gc, size_t size)
{
    heap *heap = &gc->heap;
    size_t kept = uncommit_free_within(heap, size) / heap->machine->nodes;
    for (const heap_node *node = heap->nodes; node < heap->nodes + heap->machine->nodes; node++) {
        size_t index = release_skip_free(heap, node->first, node->end, kept);
        while ((index = release_find(heap, index, node->end)) != NO_REGION && pass_gate(gc)) {
            index = release_free_regions(heap, index, node->end);
            SCHEDULE_POINT(REGIONS_RELEASED);
            gate_leave(&gc->gate);
        }
    }
}

/* Where nothing old moves, a few survivors in each region would keep all the memory. */
static void uncommit_holes(collector *gc, size_t size)
{
    size_t most_bytes = less_or_zero(gc->heap.max_bytes - heap_free_bytes(&gc->heap), size);
    for (size_t index = 0; most_bytes && index < gc->heap.region_count;) {
        if (heap_kind(&gc->heap, index) == REGION_FREE) {
            index++;
            continue;
        }
        if (!pass_gate(gc))
            return;
        /* Only in these phases is every available region one that has been swept. */
        bool is_swept = collector_phase(gc) == PHASE_IDLE || collector_phase(gc) == PHASE_MARKING;
        for (uint64_t deadline = os_now() + STEP;
             is_swept && most_bytes && index < gc->heap.region_count && os_now() < deadline;)
            most_bytes = less_or_zero(most_bytes, release_region_holes(&gc->heap, index++));
        gate_leave(&gc->gate);
        if (!is_swept)
            return;
    }
}

void uncommit_beyond(collector *gc, size_t size, bool takes_holes)
{
    if (heap_backed_bytes(&gc->heap) <= size)
        return;
    world_lock(&gc->world);
    advise_huge_pages(gc, false);
    gc->uncommitter.backed_bytes_left = SIZE_MAX;
    world_unlock(&gc->world);
    uncommit_regions(gc, size);
    if (takes_holes)
        uncommit_holes(gc, size);
    world_lock(&gc->world);
    gc->uncommitter.backed_bytes_left = heap_backed_bytes(&gc->heap);
    world_unlock(&gc->world);
}
