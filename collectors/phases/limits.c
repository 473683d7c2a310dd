#include "collectors/phases/limits.h"

#include "collectors/parts/embedder.h"

heap_sample limits_sample(const collector *gc)
{
    const young *young = &gc->young;
    size_t revived = gc->parts.embedder ? gc->parts.embedder->revived_bytes : 0;
    return (heap_sample){.now = os_now(),
                         .phase = collector_phase(gc),
                         .tenured_bytes = less_or_zero(heap_tenured_bytes(&gc->heap), revived),
                         .revived_bytes = revived,
                         .inflow_bytes = collector_inflow(gc),
                         .free_bytes = heap_free_bytes(&gc->heap),
                         .hole_bytes = load_relaxed(gc->heap.usable_hole_bytes),
                         .young_region_bytes = load_relaxed(young->region_count) << gc->heap.region_shift,
                         .eden_bytes = load_relaxed(young->eden_bytes),
                         .kept_bytes = load_relaxed(young->kept_bytes),
                         .survivor_bytes = load_relaxed(young->survivor_bytes),
                         .gap_bytes = load_relaxed(young->gap_bytes),
                         .logged_slots = load_relaxed(gc->barrier.log.slots),
                         .threads = load_relaxed(gc->world.threads.count),
                         .free_slot_bytes = less_or_zero(load_relaxed(gc->heap.plain.region_bytes) / 32 * 31,
                                                         load_relaxed(gc->heap.plain.slot_bytes)),
                         .is_pin_fragmented = heap_is_pin_fragmented(&gc->heap),
                         .has_plain = heap_has_plain(&gc->heap)};
}

void limits_publish(collector *gc)
{
    ASSERT_IN(WORLD_LOCKED);
    const ergonomics *from = &gc->ergonomics;
    published_limits *to = &gc->limits;
    store_relaxed(to->target, (uint64_t)ergonomics_goal(from).target);
    store_relaxed(to->capacity, from->limits.capacity);
    store_relaxed(to->survivor_capacity, from->limits.survivor_capacity);
    store_relaxed(to->eden_budget, from->limits.eden_budget);
    store_relaxed(to->large_budget, from->limits.large_budget);
    store_relaxed(to->old_trigger_bytes, from->limits.old_trigger_bytes);
    store_relaxed(to->live_bytes, from->live_bytes);
    store_relaxed(to->tenuring_threshold, from->limits.tenuring_threshold);
    store_relaxed(to->starved, from->limits.starved);
    store_relaxed(to->promotes_whole, from->tenuring.pauses_whole != 0);
    store_relaxed(to->promotion_share, from->promotion_share);
    store_relaxed(gc->barrier.log.limit, from->limits.log_slots);
    add_relaxed(to->epoch, 1);
}

void limits_renew(collector *gc)
{
    ergonomics_renew(&gc->ergonomics, HEAP_SAMPLE(gc));
    limits_publish(gc);
}
