#include "collectors/policy/ergonomics.h"

#include "collectors/policy/idleness.h"
#include "support/os.h"

#include <math.h>

#define SMALLEST_EDEN (64 * KIB)   /* with less room than this, the heap counts as full */
#define SMALLEST_YOUNG (256 * KIB) /* no policy asks for less */
#define SMALLEST_HEAP (4 * MIB)    /* that shrinking leaves */
#define SMALLEST_LARGE_BUDGET (8 * MIB)
#define LARGE_BYTES_PER_PAUSED_NANOSECOND 100 /* ten times what can be cleared in that time */
#define STRESS_EDEN (48 * KIB)
#define LARGEST_YOUNG_SHARE 0.6
#define SAFE_SHARE_OF_ROOM 0.4 /* the survivors need room too */
#define CYCLE_PER_MARKING 1.2  /* in processor time */

enum { MOST_MINOR = 16, MOST_MINOR_UNDER_STRESS = 2 }; /* cycles in a row */
enum { SHORTEST_LOG = 2040, SLOT_BYTES = sizeof(void *) };

static void grow(ergonomics *self, size_t capacity)
{
    capacity = MIN(round_up(capacity, self->options->region_bytes), self->options->max_heap_bytes);
    self->limits.capacity = MAX(self->limits.capacity, capacity);
}

size_t ergonomics_soft_limit(const ergonomics *self)
{
    const options *chosen = self->options;
    size_t needed = round_up(self->live_bytes / 2 * 3 + chosen->min_young_bytes, chosen->region_bytes);
    return MIN(MAX(chosen->soft_max_heap_bytes, needed), chosen->max_heap_bytes);
}

static void grow_by_choice(ergonomics *self, size_t capacity)
{
    grow(self, MIN(capacity, ergonomics_soft_limit(self)));
}

static size_t within_young_bounds(const ergonomics *self, size_t bytes)
{
    return MIN(MAX(bytes, self->options->min_young_bytes), self->options->max_young_bytes);
}

static size_t young_by_ratio(const ergonomics *self, size_t capacity)
{
    return capacity / (self->options->new_ratio + 1);
}

/* The young generation's size if nothing is in its way; 0 if the planner alone decides. */
static size_t young_goal(const ergonomics *self)
{
    if (self->options->young_bytes)
        return self->options->young_bytes;
    if (self->plan->adapts_sizes)
        return within_young_bounds(self, self->young_goal);
    bool by_ratio = self->plan->has_generations || self->options->new_ratio_given;
    return by_ratio ? within_young_bounds(self, young_by_ratio(self, self->limits.capacity)) : 0;
}

static void fit_live(ergonomics *self, size_t live_bytes)
{
    bool by_ratio = !self->options->young_bytes && !self->plan->adapts_sizes && young_goal(self);
    size_t young = by_ratio ? self->options->min_young_bytes : MAX(young_goal(self), self->limits.young_bytes);
    self->live_bytes = live_bytes;
    bool is_frugal = self->paced.has_plain && !self->options->max_heap_given && !by_ratio;
    grow_by_choice(self, is_frugal ? sizing_frugal_capacity(live_bytes, young)
                                   : sizing_capacity(live_bytes, young, by_ratio ? self->options->new_ratio : 0));
}

size_t ergonomics_old_room(const ergonomics *self, const heap_sample *heap)
{
    const limits *limits = &self->limits;
    size_t by_size = less_or_zero(ergonomics_old_capacity(self), heap->tenured_bytes);
    /* Until the sweep has found the holes, there is no telling how much fragmentation takes. */
    if (heap->phase == PHASE_SWEEPING)
        return by_size;
    size_t young = self->plan->plans_pauses ? limits->eden_budget + limits->survivor_capacity : limits->young_bytes;
    size_t regions = less_or_zero(heap->free_bytes + heap->young_region_bytes, self->evacuation_reserve);
    double room = (double)less_or_zero(regions + heap->hole_bytes + heap->free_slot_bytes, young);
    /* When sizes drift, the free regions run out before the holes do. */
    if (self->spill.share > 0)
        room = MIN(room, (double)regions / self->spill.share + (double)heap->free_slot_bytes);
    return MIN(by_size, (size_t)room);
}

/* Whole promotion uses up free regions and leaves the holes. While there are holes, it spares the reserve. */
static bool can_promote_whole(const ergonomics *self, const heap_sample *heap, size_t young)
{
    size_t spared = MIN(ergonomics_region_reserve(self), heap->hole_bytes);
    return self->tenuring.pauses_whole && !heap->is_pin_fragmented && young >= self->options->region_bytes / 8 * 7 &&
           heap->free_bytes > 2 * young + spared;
}

/* Beside one survivor space. */
static double eden_of(const ergonomics *self, size_t young_bytes)
{
    double ratio = (double)self->options->survivor_ratio;
    return (double)young_bytes * ratio / (ratio + 1);
}

static double planner_eden(const ergonomics *self)
{
    /* A larger eden takes regions from the old generation, and may gain nothing unless survivors are seen to die. */
    pause_goal goal = ergonomics_goal(self);
    goal.time_ratio /= self->tenuring.survivors_die ? 1 : 2;
    double wanted = MAX(planner_young_bytes(&self->planner, goal), SMALLEST_YOUNG);
    return clamp(wanted, eden_of(self, self->options->min_young_bytes), eden_of(self, self->options->max_young_bytes));
}

bool ergonomics_promotes_whole(const ergonomics *self, const heap_sample *heap)
{
    return can_promote_whole(self, heap, sample_young_bytes(heap)) || ergonomics_must_promote_whole(self, heap);
}

bool ergonomics_must_promote_whole(const ergonomics *self, const heap_sample *heap)
{
    return self->limits.is_untraced && (double)sample_young_bytes(heap) > planner_eden(self);
}

/* A pause that promotes whole can take more than one that traces. A promise holds until the eden has been collected. */
static double wanted_eden(ergonomics *self, const heap_sample *heap)
{
    /* The planner counts what has stayed young too. */
    double traced = planner_eden(self), stayed = (double)(heap->kept_bytes + heap->survivor_bytes);
    traced = MAX(traced - MIN(stayed, traced / 2),
                 MAX(eden_of(self, self->options->min_young_bytes), MIN(traced, SMALLEST_YOUNG)));
    double whole =
        MIN(planner_whole_bytes(&self->planner, ergonomics_goal(self)), eden_of(self, self->options->max_young_bytes));
    bool grows = self->tenuring.whole_is_cheaper && whole > traced && !phase_has_candidates(heap->phase) &&
                 can_promote_whole(self, heap, 2 * (size_t)whole);
    self->limits.is_untraced = grows || (self->limits.is_untraced && heap->eden_bytes);
    return grows ? whole : traced;
}

static size_t planned_eden(ergonomics *self, const heap_sample *heap)
{
    /* Eden competes with the room that cycles live on, the more so the more of it is promoted. */
    double wanted = wanted_eden(self, heap), capacity = (double)self->limits.capacity;
    double allowed =
        MIN(capacity * LARGEST_YOUNG_SHARE, (capacity - (double)self->live_bytes) / (1.5 + 16 * self->promotion_share));
    allowed = MAX(allowed, eden_of(self, self->options->min_young_bytes));
    self->capacity_limits_eden = allowed < wanted;
    /* If survival jumps, all of it must fit: a pause that runs out of room takes several times as long. */
    double room = (double)(sample_copy_room(heap) + heap->young_region_bytes);
    return (size_t)MIN(wanted, MAX(MIN(allowed, room * SAFE_SHARE_OF_ROOM), SMALLEST_YOUNG));
}

/* Survivors that are seen to die get the room that they need, up to half of eden's. They would take it in the old
 * generation otherwise, and keep it until a cycle. */
static size_t planned_survivors(const ergonomics *self, size_t eden)
{
    const options *chosen = self->options;
    size_t by_ratio = eden / chosen->survivor_ratio;
    if (chosen->survivor_ratio_given || chosen->max_young_bytes < chosen->max_heap_bytes ||
        !self->tenuring.survivors_die)
        return by_ratio;
    return MAX(by_ratio, (size_t)(MIN(1.5 * self->planner.survival.value, 0.5) * (double)eden));
}

/* Sets the generation's size and returns eden's part of it. */
static size_t size_young(ergonomics *self, const heap_sample *heap, bool after_full_pause)
{
    limits *limits = &self->limits;
    size_t ratio = self->options->survivor_ratio, goal = young_goal(self), eden;
    /* Plain memory must not make way for an eden that nobody uses. */
    size_t most = heap->has_plain && !self->options->young_bytes ? MAX(2 * self->young_used, SMALLEST_YOUNG) : SIZE_MAX;
    if (goal) {
        /* It gives way to old objects that are known to be alive, and not to garbage that a collection would remove. */
        limits->young_bytes =
            sizing_young(MIN(goal, most), limits->capacity, after_full_pause ? heap->tenured_bytes : self->live_bytes);
        eden = limits->young_bytes / (ratio + 2) * ratio;
        if (self->plan->has_generations && self->plan->plans_pauses && !self->options->young_bytes)
            eden = MIN(eden, (size_t)planner_eden(self));
    } else {
        eden = MIN(planned_eden(self, heap), most);
    }
    size_t survivors = goal ? eden / ratio : planned_survivors(self, eden);
    limits->survivor_capacity = survivors / SLOT_BYTES * SLOT_BYTES;
    if (!goal)
        limits->young_bytes = eden + survivors;
    return eden;
}

/* Eden must leave room to copy its survivors into. */
static void set_eden_budget(ergonomics *self, const heap_sample *heap, size_t wanted, bool after_full_pause)
{
    size_t room = less_or_zero(sample_copy_room(heap) + heap->gap_bytes, heap->kept_bytes + heap->survivor_bytes);
    double survival = MIN(1, 1.25 * self->planner.survival.value + 0.02);
    size_t fits = MIN(heap->free_bytes + heap->gap_bytes, (size_t)((double)room / (1 + survival)));
    /* Mixed pauses win regions back only if they have some to start with. The reserve is at most half of what was free
     * after the last cycle, so one that frees none still lets the program go on. */
    size_t most = ergonomics_full_evacuation_reserve(self);
    bool reserves = self->plan->mixes && !heap->is_pin_fragmented && !heap->has_plain && !after_full_pause;
    self->evacuation_reserve = reserves ? MAX(self->evacuation_reserve, MIN(most, heap->free_bytes / 2)) : 0;
    if (reserves)
        fits = MIN(fits, (size_t)((double)less_or_zero(heap->free_bytes + heap->gap_bytes, self->evacuation_reserve) /
                                  (1 + survival)));
    /* After a full pause there is nothing else to try, so whatever is free gets used. */
    self->limits.starved = after_full_pause && fits < MAX(SMALLEST_EDEN, self->options->max_heap_bytes / 128);
    fits += heap->eden_bytes;
    if (self->limits.starved)
        wanted = self->options->max_heap_bytes;
    else
        wanted = fits < SMALLEST_EDEN ? 0 : MIN(MAX(wanted, SMALLEST_EDEN), fits);
    self->limits.eden_budget = self->options->stress ? MIN(wanted, STRESS_EDEN + heap->threads * 4 * KIB) : wanted;
}

static size_t cycle_start(const ergonomics *self, const heap_sample *heap, size_t wanted_eden)
{
    const plan *plan = self->plan;
    size_t start = SIZE_MAX, room = ergonomics_old_room(self, heap);
    if (!plan->marks_concurrently || self->options->stress)
        return plan->marks_concurrently ? 0 : SIZE_MAX;
    if (plan->always_initiates || !self->pacer.mark_time.samples)
        start = (size_t)(plan->initiating_share *
                         (double)(plan->has_generations ? ergonomics_old_capacity(self) : self->limits.capacity));
    double reserve = pacer_reserve(&self->pacer, (double)room, self->promotion_share * (double)wanted_eden);
    reserve *= self->next_is_minor ? 1.5 : 1; /* a major cycle may have to follow at once */
    return plan->paces ? MIN(start, heap->tenured_bytes + less_or_zero(room, (size_t)reserve)) : start;
}

static void renew(ergonomics *self, const heap_sample *heap, bool after_full_pause)
{
    limits *limits = &self->limits;
    size_t region = self->options->region_bytes;
    pacer_observe_inflow(&self->pacer, (double)(heap->inflow_bytes - self->paced.inflow_bytes),
                         (double)(heap->now - self->paced.now));
    self->paced = *heap;

    size_t eden = size_young(self, heap, after_full_pause);
    if (self->tenuring.pauses_whole && eden > region) /* or the last region would be promoted half empty */
        eden -= eden % region;
    set_eden_budget(self, heap, eden, after_full_pause);
    grow(self, heap->tenured_bytes + MIN(eden, limits->eden_budget) + heap->survivor_bytes);

    size_t slots =
        self->plan->plans_pauses ? (size_t)planner_slot_limit(&self->planner, ergonomics_goal(self)) : SIZE_MAX;
    limits->log_slots = heap->logged_slots + MAX(MIN(slots, limits->capacity / 64 / SLOT_BYTES), SHORTEST_LOG);

    /* Little, so that their memory is used again while it is in the cache, unless pauses are long. */
    size_t worth_a_pause = (size_t)(self->overhead.young_pause.value * LARGE_BYTES_PER_PAUSED_NANOSECOND);
    limits->large_budget = MIN(MAX(worth_a_pause, SMALLEST_LARGE_BUDGET), limits->capacity / 8);

    limits->cycle_start_bytes = cycle_start(self, heap, eden);
    size_t trigger = self->plan->has_generations ? ergonomics_old_capacity(self) : SIZE_MAX;
    if (heap->phase == PHASE_IDLE) /* not at once, or each old object would bring a pause */
        trigger = MIN(trigger, MAX(limits->cycle_start_bytes, heap->tenured_bytes + region));
    limits->old_trigger_bytes = heap->phase == PHASE_MIXING ? heap->tenured_bytes + region : trigger;
    limits->cycle_start_bytes += MIN(heap->revived_bytes, SIZE_MAX - limits->cycle_start_bytes);
    limits->old_trigger_bytes += MIN(heap->revived_bytes, SIZE_MAX - limits->old_trigger_bytes);
}

void ergonomics_renew(ergonomics *self, const heap_sample *heap)
{
    renew(self, heap, false);
}

void ergonomics_init(ergonomics *self, const plan *plan, const options *chosen, const heap_sample *heap)
{
    *self = (ergonomics){.plan = plan, .options = chosen, .planner = planner_new(), .paced = *heap};
    self->limits.tenuring_threshold = self->threshold_limit = (unsigned)chosen->max_tenuring_threshold;
    grow(self, MAX(MAX(chosen->initial_heap_bytes, chosen->min_young_bytes / 2 * 3), 4 * chosen->region_bytes));
    self->young_goal = young_by_ratio(self, self->limits.capacity);
    self->pacer.room_after_cycle = (double)less_or_zero(self->limits.capacity, young_goal(self));
    renew(self, heap, false);
}

size_t ergonomics_quiet_floor(const options *chosen)
{
    bool is_promised = chosen->initial_heap_given || chosen->always_pretouch;
    return is_promised ? chosen->initial_heap_bytes : MIN(chosen->initial_heap_bytes, SMALLEST_HEAP);
}

/* A heap that was shrunk for a quiet program gets its initial size back as soon as that is busy. */
static void observe_allocation(ergonomics *self, size_t bytes, double time)
{
    size_t before = self->limits.capacity;
    self->is_busy = (double)bytes * SECOND > QUIET_BYTES_PER_SECOND * time;
    if (!self->is_busy || before >= self->options->initial_heap_bytes)
        return;
    grow(self, self->options->initial_heap_bytes);
    self->young_goal = MAX(self->young_goal, young_by_ratio(self, self->limits.capacity));
    self->pacer.room_after_cycle += (double)(self->limits.capacity - before) / 2;
}

void ergonomics_expand(ergonomics *self, size_t capacity)
{
    self->pacer.room_after_cycle += (double)less_or_zero(capacity, self->limits.capacity);
    grow(self, capacity);
}

static sizing_decision adapt_sizes(ergonomics *self)
{
    const options *chosen = self->options;
    sizing_decision decision =
        sizing_adapt(&self->overhead, ergonomics_goal(self).target, (double)chosen->gc_time_ratio);
    size_t largest = MAX(young_by_ratio(self, ergonomics_soft_limit(self)), SMALLEST_YOUNG);
    self->young_goal = (size_t)clamp((double)self->young_goal * decision.young_factor, SMALLEST_YOUNG, (double)largest);
    self->young_goal = within_young_bounds(self, self->young_goal);
    if (!chosen->young_bytes)
        grow_by_choice(self, self->young_goal * (chosen->new_ratio + 1));
    unsigned highest = (unsigned)chosen->max_tenuring_threshold;
    self->threshold_limit =
        (unsigned)clamp((int)self->threshold_limit + decision.threshold_change, MIN(1, highest), highest);
    return decision;
}

/* Dead objects that are promoted among lasting ones leave holes, and it takes mixed pauses to get regions back. So
 * promoting whole has a known price only while cycles free whole regions. */
static tenuring_costs tenuring_costs_of(const ergonomics *self, const heap_sample *heap, const young_outcome *outcome)
{
    double young = (double)MAX(outcome->survival.young_bytes, SMALLEST_EDEN);
    double sharers = (double)MAX(MIN(heap->threads, self->options->parallel_threads), 1);
    double old_byte = CYCLE_PER_MARKING * self->pacer.mark_time.value / sharers / MAX(self->pacer.room_after_cycle, 1);
    return (tenuring_costs){.tracing = (outcome->costs.duration + old_byte * (double)outcome->promoted_bytes) / young,
                            .whole = self->frees_regions ? self->planner.whole_cost.value + old_byte : INFINITY,
                            .tolerable =
                                2 / MAX(self->planner.allocation_rate.value * ergonomics_goal(self).time_ratio, 1e-9)};
}

sizing_decision ergonomics_after_young_pause(ergonomics *self, const heap_sample *heap, const young_outcome *outcome)
{
    size_t young = outcome->survival.young_bytes;
    self->young_used = young;
    if (outcome->was_traced) {
        planner_observe(&self->planner, &outcome->costs);
    } else {
        planner_observe_whole(&self->planner, &outcome->costs);
        tenuring_observe_whole(&self->tenuring);
    }
    if (outcome->was_traced && self->plan->takes_shortcuts) {
        tenuring_observe(&self->tenuring, &outcome->survival);
        if (heap->phase != PHASE_MIXING && !young_goal(self)) /* it is for an eden that the target keeps small */
            tenuring_weigh(&self->tenuring, tenuring_costs_of(self, heap, outcome));
    }
    if (outcome->was_traced && outcome->had_holes)
        spill_observe(&self->spill, (double)outcome->promoted_bytes, (double)outcome->spilled_bytes,
                      (double)self->options->region_bytes);
    self->stress_bytes += young;
    average_add(&self->promotion, (double)outcome->promoted_bytes, 0.25);
    if (young >= SMALLEST_EDEN)
        self->promotion_share += (MIN(1, (double)outcome->promoted_bytes / (double)young) - self->promotion_share) / 4;
    overhead_observe(&self->overhead, outcome->duration, false, outcome->costs.time_since_last);

    size_t became_old = heap->inflow_bytes - self->paced.inflow_bytes;
    observe_allocation(self, MAX(young, became_old), outcome->costs.time_since_last);

    sizing_decision decision = self->plan->adapts_sizes ? adapt_sizes(self) : (sizing_decision){0};
    if (self->capacity_limits_eden && overhead_share(&self->overhead) > 1 / (1 + (double)self->options->gc_time_ratio))
        grow_by_choice(self, self->limits.capacity / 8 * 9);
    renew(self, heap, false);
    size_t desired = self->limits.survivor_capacity * self->options->target_survivor_percent / 100;
    unsigned highest = MIN(self->threshold_limit, self->tenuring.pauses_capped ? self->tenuring.cap : AGES);
    self->limits.tenuring_threshold = tenuring_threshold(outcome->survival.kept_by_age, desired, highest);
    return decision;
}

bool ergonomics_after_full_pause(ergonomics *self, const heap_sample *heap, size_t live_bytes, double duration,
                                 double time_since_last, bool was_needed)
{
    overhead_observe(&self->overhead, duration, true, time_since_last);
    self->stress_bytes = 0;
    self->next_is_minor = false;
    observe_allocation(self, was_needed ? self->limits.eden_budget : 0, time_since_last);
    fit_live(self, less_or_zero(live_bytes, heap->revived_bytes));
    renew(self, heap, true);
    self->pacer.room_after_cycle = (double)ergonomics_old_room(self, heap);
    double free_share = 1 - (double)heap->tenured_bytes / (double)self->options->max_heap_bytes;
    return !was_needed || !self->plan->limits_overhead ||
           !sizing_overhead_exceeded(&self->pauses_over_limit, duration / (duration + time_since_last), free_share);
}

void ergonomics_after_sweep(ergonomics *self, const heap_sample *heap, const sweep_outcome *outcome)
{
    size_t kept = less_or_zero(outcome->kept_bytes, heap->revived_bytes);
    self->evacuation_reserve = 0;
    self->frees_regions = heap->hole_bytes < heap->free_bytes / 4;
    if (outcome->was_minor) {
        pacer_observe_minor_cycle(&self->pacer, outcome->mark_work, (double)ergonomics_old_room(self, heap));
    } else {
        fit_live(self, kept);
        pacer_observe_cycle(&self->pacer, outcome->mark_time, outcome->mark_work,
                            (double)ergonomics_old_room(self, heap));
    }
    cycle_outcome last = {outcome->was_minor, (double)kept, outcome->mark_work, (double)ergonomics_old_capacity(self)};
    self->next_is_minor =
        minor_cycles_observe(&self->minor_cycles, last, self->options->stress ? MOST_MINOR_UNDER_STRESS : MOST_MINOR) &&
        outcome->allows_minor;
}

void ergonomics_after_mixing(ergonomics *self, const heap_sample *heap)
{
    self->evacuation_reserve = 0;
    self->pacer.room_after_cycle = (double)ergonomics_old_room(self, heap);
}

void ergonomics_after_refused_stop(ergonomics *self, const heap_sample *heap)
{
    size_t step = 4 * self->options->region_bytes;
    self->limits.eden_budget = heap->eden_bytes + step;
    /* Unlike eden, the log has no end that would make its writers wait. */
    bool is_too_long = heap->logged_slots > self->options->max_heap_bytes / SLOT_BYTES / 4;
    self->limits.log_slots = is_too_long ? 0 : heap->logged_slots + step / SLOT_BYTES;
    grow(self, heap->tenured_bytes + sample_young_bytes(heap) + step);
}

bool ergonomics_secure_promotion(ergonomics *self, const heap_sample *heap, size_t young_bytes, size_t born_old_bytes)
{
    for (;;) {
        size_t room = ergonomics_old_room(self, heap);
        if (room >= born_old_bytes && (!young_bytes || sizing_can_promote(room, young_bytes, self->promotion.value,
                                                                          self->options->handle_promotion_failure)))
            return true;
        /* A concurrent collector would rather grow than stop. The others first find out what is alive. */
        if (!self->plan->marks_concurrently || self->limits.capacity == self->options->max_heap_bytes)
            return false;
        grow(self, self->limits.capacity / 8 * 9 + born_old_bytes);
        renew(self, heap, false);
    }
}

static size_t smallest_capacity(const options *chosen, size_t floor)
{
    return MAX(floor, MAX(SMALLEST_HEAP, 4 * chosen->region_bytes));
}

bool ergonomics_spike_has_passed(ergonomics *self, size_t seen_bytes)
{
    self->peak_bytes = MAX(self->peak_bytes, MAX(self->live_bytes, seen_bytes));
    if (self->limits.capacity >
        MAX(ergonomics_soft_limit(self) / 8 * 9, smallest_capacity(self->options, self->options->initial_heap_bytes)))
        return true;
    return self->live_bytes < self->peak_bytes / 2 && self->peak_bytes > SMALLEST_HEAP / 2 &&
           self->limits.capacity > self->options->initial_heap_bytes;
}

/* Leaves the live data twice its size to fill, and the young generation a third of the whole or what -Xmn says. */
bool ergonomics_shrink(ergonomics *self, const heap_sample *heap, shrink_occasion occasion)
{
    const options *chosen = self->options;
    size_t wanted = 3 * self->live_bytes + chosen->min_young_bytes / 2 * 3;
    size_t floor = occasion == SHRINK_WHEN_QUIET ? ergonomics_quiet_floor(chosen) : chosen->initial_heap_bytes;
    wanted = MAX(MIN(wanted, ergonomics_soft_limit(self)), smallest_capacity(chosen, floor));
    size_t possible = MAX(wanted, heap->tenured_bytes / 2 * 3 + sample_young_bytes(heap));
    if (round_up(possible, chosen->region_bytes) < self->limits.capacity) {
        self->limits.capacity = round_up(possible, chosen->region_bytes);
        self->young_goal = MIN(self->young_goal, young_by_ratio(self, possible));
        self->pacer.room_after_cycle = MIN(self->pacer.room_after_cycle, (double)(possible - self->live_bytes) / 2);
        renew(self, heap, false);
    }
    bool is_done = possible == wanted || occasion != SHRINK_LATER;
    self->peak_bytes = is_done ? self->live_bytes : self->peak_bytes;
    return is_done;
}
