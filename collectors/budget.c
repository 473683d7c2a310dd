#include "collectors/budget.h"

#define SMALLEST_EDEN (64 * KIB)   /* with less room than this, the heap counts as full */
#define SMALLEST_YOUNG (256 * KIB) /* no policy asks for less */
#define STRESS_EDEN (48 * KIB)
#define LARGEST_YOUNG_SHARE 0.6
#define SAFE_SHARE_OF_ROOM 0.4 /* the survivors need room too */

pause_goal budget_goal(const collector *gc)
{
    return (pause_goal){gc->options.max_pause_millis * MILLISECOND, gc->options.pause_interval_millis * MILLISECOND};
}

void budget_grow(collector *gc, size_t capacity)
{
    capacity = MIN(round_up(capacity, gc->heap.region_bytes), gc->heap.max_bytes);
    if (capacity <= PEEK(gc->budget.capacity))
        return;
    POKE(gc->budget.capacity, capacity);
}

static size_t young_by_ratio(const collector *gc, size_t capacity)
{
    return capacity / (gc->options.new_ratio + 1);
}

/* The young generation's size if nothing is in its way; 0 if the planner alone decides. */
static size_t young_goal(const collector *gc)
{
    if (gc->options.young_bytes)
        return gc->options.young_bytes;
    if (gc->plan.adapts_sizes)
        return gc->budget.young_goal;
    return gc->plan.has_generations || gc->options.new_ratio_given ? young_by_ratio(gc, PEEK(gc->budget.capacity)) : 0;
}

void budget_fit_live(collector *gc, size_t live_bytes)
{
    bool by_ratio = !gc->options.young_bytes && !gc->plan.adapts_sizes && young_goal(gc);
    size_t young = by_ratio ? 0 : MAX(young_goal(gc), PEEK(gc->budget.young_bytes));
    POKE(gc->figures.live_bytes, live_bytes);
    budget_grow(gc, sizing_capacity(live_bytes, young, by_ratio ? gc->options.new_ratio : 0));
}

size_t budget_copy_room(const collector *gc)
{
    return heap_free_bytes(&gc->heap) + PEEK(gc->heap.usable_hole_bytes);
}

size_t budget_region_reserve(const collector *gc)
{
    return gc->heap.max_bytes / 32;
}

size_t budget_old_room(const collector *gc)
{
    const heap *heap = &gc->heap;
    size_t young_regions = PEEK(gc->young.region_count) << heap->region_shift;
    size_t by_size = less_or_zero(budget_old_capacity(gc), heap_tenured_bytes(heap));
    /* Until the sweep has found the holes, there is no telling how much fragmentation takes. */
    if (collector_phase(gc) == PHASE_SWEEPING)
        return by_size;
    size_t young = gc->plan.plans_pauses ? PEEK(gc->young.eden_budget) + PEEK(gc->budget.survivor_capacity)
                                         : PEEK(gc->budget.young_bytes);
    return MIN(by_size, less_or_zero(budget_copy_room(gc) + young_regions, young));
}

static size_t planned_young_bytes(collector *gc)
{
    budget *budget = &gc->budget;
    double wanted = MAX(planner_young_bytes(&budget->planner, budget_goal(gc)), SMALLEST_YOUNG);
    /* Eden competes with the room that cycles live on, the more so the more of it is promoted. */
    double capacity = (double)PEEK(budget->capacity), spare = capacity - (double)PEEK(gc->figures.live_bytes);
    double allowed = MIN(capacity * LARGEST_YOUNG_SHARE, spare / (1.5 + 16 * PEEK(budget->promotion_share)));
    budget->capacity_limits_eden = allowed < wanted;
    /* If survival jumps, all of it must fit: a pause that runs out of room takes several times as long. */
    size_t room = budget_copy_room(gc) + (PEEK(gc->young.region_count) << gc->heap.region_shift);
    return (size_t)MIN(wanted, MAX(MIN(allowed, (double)room * SAFE_SHARE_OF_ROOM), SMALLEST_YOUNG));
}

/* Sets the generation's size and returns eden's part of it. */
static size_t size_young(collector *gc, bool after_full_pause)
{
    budget *budget = &gc->budget;
    size_t ratio = gc->options.survivor_ratio, goal = young_goal(gc);
    if (!goal) {
        size_t eden = planned_young_bytes(gc);
        POKE(budget->survivor_capacity, eden / ratio & ~(WORD - 1));
        POKE(budget->young_bytes, eden + eden / ratio);
        return eden;
    }
    /* It gives way to old objects that are known to be alive, and not to garbage that a collection would remove. */
    size_t live = after_full_pause ? heap_tenured_bytes(&gc->heap) : PEEK(gc->figures.live_bytes);
    size_t young = sizing_young(goal, PEEK(budget->capacity), live);
    POKE(budget->young_bytes, young);
    size_t eden = young / (ratio + 2) * ratio;
    if (gc->plan.has_generations && gc->plan.plans_pauses && !gc->options.young_bytes)
        eden = MIN(eden, (size_t)MAX(planner_young_bytes(&budget->planner, budget_goal(gc)), SMALLEST_YOUNG));
    POKE(budget->survivor_capacity, eden / ratio & ~(WORD - 1));
    return eden;
}

/* The largest eden that leaves room to copy its survivors into. */
static size_t eden_that_fits(const collector *gc)
{
    const young *young = &gc->young;
    size_t gaps = PEEK(young->gap_bytes), unfinished = PEEK(young->kept_bytes) + PEEK(young->survivor_bytes);
    size_t room = less_or_zero(budget_copy_room(gc) + gaps, unfinished);
    double survival = MIN(1, 1.25 * gc->budget.planner.survival.value + 0.02);
    return MIN(heap_free_bytes(&gc->heap) + gaps, (size_t)((double)room / (1 + survival)));
}

static void set_eden_budget(collector *gc, size_t wanted, bool after_full_pause)
{
    size_t handed_out = PEEK(gc->young.eden_bytes), fits = eden_that_fits(gc);
    /* After a full pause there is nothing else to try, so whatever is free gets used. */
    POKE(gc->budget.starved, after_full_pause && fits < MAX(SMALLEST_EDEN, gc->heap.max_bytes / 128));
    if (PEEK(gc->budget.starved))
        wanted = gc->heap.max_bytes;
    else if (handed_out + fits < SMALLEST_EDEN)
        wanted = 0;
    else
        wanted = MIN(MAX(wanted, SMALLEST_EDEN), handed_out + fits);
    if (gc->options.stress)
        wanted = MIN(wanted, STRESS_EDEN + PEEK(gc->world.threads.count) * PAGE);
    POKE(gc->young.eden_budget, wanted);
}

static size_t next_cycle_at(const collector *gc, size_t wanted_eden)
{
    const budget *budget = &gc->budget;
    const plan *plan = &gc->plan;
    size_t tenured = heap_tenured_bytes(&gc->heap), start = SIZE_MAX, room = budget_old_room(gc);
    if (gc->options.stress)
        return 0;
    if (plan->always_initiates || !budget->pacer.mark_time.samples)
        start = (size_t)(plan->initiating_share *
                         (double)(plan->has_generations ? budget_old_capacity(gc) : PEEK(budget->capacity)));
    if (!plan->paces)
        return start;
    double step = PEEK(budget->promotion_share) * (double)wanted_eden;
    size_t ahead = less_or_zero(room, (size_t)pacer_reserve(&budget->pacer, (double)room, step));
    return MIN(start, tenured + ahead);
}

void budget_renew(collector *gc, bool after_full_pause)
{
    budget *budget = &gc->budget;
    const heap *heap = &gc->heap;
    uint64_t now = os_now();
    size_t tenured = heap_tenured_bytes(heap), inflow = collector_inflow(gc);
    pacer_observe_inflow(&budget->pacer, (double)(inflow - budget->paced_inflow), (double)(now - budget->paced_at));
    budget->paced_at = now;
    budget->paced_inflow = inflow;
    POKE(budget->target, (uint64_t)budget_goal(gc).target);

    size_t eden = size_young(gc, after_full_pause);
    if (budget->habits.pauses_whole && eden > heap->region_bytes) /* or the last region would be promoted half empty */
        eden -= eden % heap->region_bytes;
    set_eden_budget(gc, eden, after_full_pause);
    budget_grow(gc, tenured + MIN(eden, PEEK(gc->young.eden_budget)) + PEEK(gc->young.survivor_bytes));

    size_t slots = gc->plan.plans_pauses ? (size_t)planner_slot_limit(&budget->planner, budget_goal(gc)) : SIZE_MAX;
    slots = MAX(MIN(slots, PEEK(budget->capacity) / 64 / WORD), (size_t)4 * CHUNK_WORDS);
    POKE(gc->barrier.log.limit, PEEK(gc->barrier.log.slots) + slots);

    budget->cycle_at = gc->plan.marks_concurrently ? next_cycle_at(gc, eden) : SIZE_MAX;
    size_t attend_at = gc->plan.has_generations ? budget_old_capacity(gc) : SIZE_MAX;
    if (collector_phase(gc) == PHASE_IDLE) /* not at once, or each old object would bring a pause */
        attend_at = MIN(attend_at, MAX(budget->cycle_at, tenured + heap->region_bytes));
    else if (collector_phase(gc) == PHASE_MIXING)
        attend_at = tenured + heap->region_bytes;
    POKE(budget->attend_at, attend_at);
    COUNT_UP(gc->reliefs, 1);
}

sizing_decision budget_adapt(collector *gc)
{
    budget *budget = &gc->budget;
    sizing_decision decision =
        sizing_adapt(&budget->overhead, budget_goal(gc).target, (double)gc->options.gc_time_ratio);
    size_t before = budget->young_goal, largest = MAX(young_by_ratio(gc, gc->heap.max_bytes), SMALLEST_YOUNG);
    budget->young_goal = (size_t)clamp((double)before * decision.young_factor, SMALLEST_YOUNG, (double)largest);
    if (!gc->options.young_bytes)
        budget_grow(gc, budget->young_goal * (gc->options.new_ratio + 1));
    unsigned highest = (unsigned)gc->options.max_tenuring_threshold;
    budget->threshold_limit =
        (unsigned)clamp((int)budget->threshold_limit + decision.threshold_change, MIN(1, highest), highest);
    return decision;
}

void budget_init(collector *gc)
{
    budget *budget = &gc->budget;
    budget->planner = planner_new();
    budget->paced_at = os_now();
    budget->threshold_limit = (unsigned)gc->options.max_tenuring_threshold;
    POKE(budget->tenuring_threshold, budget->threshold_limit);
    budget_grow(gc, MAX(gc->options.initial_heap_bytes, gc->options.young_bytes + gc->options.young_bytes / 2));
    budget_grow(gc, 4 * gc->heap.region_bytes);
    budget->young_goal = young_by_ratio(gc, PEEK(budget->capacity));
    budget->pacer.room_after_cycle = (double)less_or_zero(PEEK(budget->capacity), young_goal(gc));
    budget_renew(gc, false);
}
