#include "collectors/phases/collection_set.h"

#include "collectors/phases/limits.h"
#include "heap/commit.h"

/* Building the sets means reading all old objects, so without a need the gain must be this share of them. */
enum { OLD_BYTES_PER_GAIN = 16 };

static bool pays(const heap *heap, const region *old, region_need need)
{
    double whole = (double)heap->region_bytes;
    return planner_region_pays(old->live_bytes / whole, old->usable_bytes / whole, need);
}

/* PLANNER_RANKS if it is not worth having. */
static unsigned rank_of(const collector *gc, size_t index, region_need need)
{
    const heap *heap = &gc->heap;
    const region *old = &heap->regions[index];
    /* acquire: pairs with holes_offer, for the figures. */
    if (heap_kind(heap, index) != REGION_OLD || !atomic_load_explicit(&old->available, memory_order_acquire) ||
        load_relaxed(old->pins) || old->ambiguous_pins || !pays(heap, old, need))
        return PLANNER_RANKS;
    return planner_rank_region(&gc->ergonomics.planner, (double)heap->region_bytes, old->live_bytes, old->objects);
}

/* Puts the regions worth having in the scratch list, best first, and returns how many there are. */
static size_t rank_regions(collector *gc, region_need need)
{
    size_t ends[PLANNER_RANKS + 1] = {0}, starts[PLANNER_RANKS], count = 0;
    size_t regions = MIN(load_relaxed(gc->heap.region_end), gc->heap.region_count);
    /* A region keeps its rank counted from the worst, so one that is committed between the passes is left out. */
    FOR_EACH_COMMITTED (index, &gc->heap, regions) {
        unsigned rank = rank_of(gc, index, need);
        ends[rank]++;
        gc->heap.regions[index].rank = (uint8_t)(PLANNER_RANKS - rank);
    }
    for (unsigned rank = 0; rank < PLANNER_RANKS; rank++) {
        starts[rank] = count;
        count += ends[rank];
    }
    FOR_EACH_COMMITTED (index, &gc->heap, regions)
        if (gc->heap.regions[index].rank)
            gc->scratch[starts[PLANNER_RANKS - gc->heap.regions[index].rank]++] = (uint32_t)index;
    return count;
}

void collection_set_choose_candidates(collector *gc)
{
    heap *heap = &gc->heap;
    /* Holes serve promotion, but eden and large objects need whole regions. */
    size_t large = exchange_relaxed(gc->cycle.large_bytes_wanted, 0); /* only a count */
    const ergonomics *policy = &gc->ergonomics;
    heap_sample now = limits_sample(gc);
    size_t young = gc->plan.plans_pauses ? policy->limits.young_bytes + ergonomics_region_reserve(policy) / 2 : 0;
    double spill = policy->spill.share;
    size_t regions = now.free_bytes + now.young_region_bytes;
    size_t shortfall = less_or_zero(young + 2 * large + (size_t)(spill * (double)now.hole_bytes), regions);
    bool urgent = exchange_relaxed(gc->cycle.urgent, false) || gc->options.stress; /* a hint */
    if (urgent)
        shortfall = MAX(2 * shortfall, heap->max_bytes / 8);

    region_need usual = tenuring_all_survives(&policy->tenuring) ? NEED_STEADY : NEED_NONE;
    region_need need = urgent || (shortfall && spill > 0.25) ? NEED_URGENT : shortfall ? NEED_SOME : usual;
    /* In a heap that is evenly full no region pays, but eden and the evacuation reserve must have a few. */
    size_t least =
        MIN(3 * ergonomics_full_evacuation_reserve(policy), less_or_zero(heap->max_bytes, now.tenured_bytes) / 2);
    size_t lacking = now.is_pin_fragmented ? 0 : less_or_zero(least, regions);
    size_t count = rank_regions(gc, lacking ? NEED_CRITICAL : need), gain = 0, chosen = 0;
    for (size_t i = 0; i < count; i++) {
        const region *old = &heap->regions[gc->scratch[i]];
        if (gain >= 2 * lacking && !pays(heap, old, gain < 2 * shortfall ? need : usual))
            continue;
        gain += heap->region_bytes - old->live_bytes;
        gc->scratch[chosen++] = gc->scratch[i];
    }
    if (!shortfall && !lacking && (chosen < 4 || gain < heap_tenured_bytes(heap) / OLD_BYTES_PER_GAIN))
        return;
    /* The first of them need somewhere to go; the later ones can go where the first were. */
    for (size_t i = 0; i < chosen; i++) {
        const region *old = &heap->regions[gc->scratch[i]];
        if (sample_copy_room(HEAP_SAMPLE(gc)) >= old->usable_bytes + heap->region_bytes / 2)
            candidates_add(&gc->candidates, gc->scratch[i]);
    }
}
