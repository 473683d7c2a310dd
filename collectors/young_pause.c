/* Young and mixed pauses: planning one, running it, and learning from it. */
#include "collectors/budget.h"
#include "collectors/cycle.h"
#include "collectors/parts/fibers.h"
#include "collectors/parts/roots.h"
#include "collectors/pause.h"
#include "collectors/report.h"

/* Predicted work for which it pays to share with a spinning thread, and to wake a sleeping one. */
#define WORK_PER_SEAT (40 * MICROSECOND)
#define WORK_TO_WAKE (300 * MICROSECOND)

/* Takes the best candidates that the target and the free room allow, and at least one. */
static void choose_old_regions(collector *gc, scavenge_order *order, young_report *report, size_t young_survivors)
{
    const planner *planner = &gc->budget.planner;
    candidates *set = &gc->candidates;
    double time_left = planner_old_budget(planner, budget_goal(gc), report->predicted);
    size_t room = less_or_zero(budget_copy_room(gc) / 4 * 3, young_survivors), taken = 0;
    for (const region *next; (next = candidates_peek(set, taken)); taken++) {
        double cost =
            planner_predict_region(planner, next->live_bytes, next->objects, (double)PEEK(next->incoming_count));
        if (taken && (cost > time_left || next->live_bytes > room))
            break;
        time_left -= cost;
        room = less_or_zero(room, next->live_bytes);
        report->predicted += cost;
        report->old_slots += PEEK(next->incoming_count);
    }
    order->old_regions = set->regions + set->first;
    order->old_region_count = taken;
    set->first += taken;
    set->count -= taken;
}

/* Whole promotion uses up free regions and leaves the holes. While there are holes, it spares the reserve. */
static bool may_promote_whole(const collector *gc, size_t young_bytes)
{
    const heap *heap = &gc->heap;
    size_t spared = MIN(budget_region_reserve(gc), PEEK(heap->usable_hole_bytes));
    return gc->budget.habits.pauses_whole && !heap_is_pitted(heap) && young_bytes >= heap->region_bytes / 8 * 7 &&
           heap_free_bytes(heap) > 2 * young_bytes + spared;
}

static scavenge_order plan_pause(collector *gc, young_report *report, bool starts_marking)
{
    budget *budget = &gc->budget;
    size_t young_bytes = young_used_bytes(&gc->young);
    scavenge_order order = {.tenuring_threshold = PEEK(budget->tenuring_threshold),
                            .survivor_capacity = PEEK(budget->survivor_capacity),
                            .starts_marking = starts_marking,
                            .has_candidates = collector_phase(gc) >= PHASE_REBUILDING};
    report->predicted =
        planner_predict_young(&budget->planner, (double)young_bytes, (double)PEEK(gc->barrier.log.slots));
    if (collector_phase(gc) == PHASE_MIXING)
        choose_old_regions(gc, &order, report, (size_t)(budget->planner.survival.value * (double)young_bytes));
    order.promotes_everything = !order.old_region_count && may_promote_whole(gc, young_bytes);
    double work = report->predicted - budget->planner.model.prices[COST_PAUSE];
    order.seats = (unsigned)clamp(work / WORK_PER_SEAT, 1, gc->plan.young_workers);
    order.wakes_workers = work > WORK_TO_WAKE;
    if (!order.wakes_workers) /* alone, a worker needs no atomic claims */
        order.seats = MIN(order.seats, 1 + PEEK(gc->world.spinners));
    if (gc->options.stress) {
        order.seats = gc->plan.young_workers;
        order.wakes_workers = true;
    }
    return order;
}

static void learn_costs(collector *gc, const young_report *report, double duration, double time_since_last)
{
    const scavenge_tally *tally = &report->result.tally;
    pause_sample sample = {.young_bytes = (double)report->young_bytes,
                           .young_work = {{[COST_PAUSE] = 1,
                                           [COST_BYTE] = (double)tally->young_bytes,
                                           [COST_OBJECT] = (double)(tally->young_objects + tally->failed_objects),
                                           [COST_SLOT] = (double)less_or_zero(tally->slots, report->old_slots),
                                           [COST_STACK_WORD] = (double)tally->stack_words}},
                           .old_work = {{[COST_BYTE] = (double)tally->old_bytes,
                                         [COST_OLD_OBJECT] = (double)tally->old_objects,
                                         [COST_SLOT] = (double)report->old_slots}},
                           .duration = duration,
                           .target = budget_goal(gc).target,
                           .time_since_last = time_since_last};
    planner_observe(&gc->budget.planner, &sample);
}

static void learn(collector *gc, young_report *report, const pause_record *record)
{
    budget *budget = &gc->budget;
    const scavenge_tally *tally = &report->result.tally;
    double duration = (double)(os_now() - record->began - record->verify_time);
    double time_since_last = (double)(record->began - gc->last_collection_end);
    if (report->order.promotes_everything) {
        budget->habits.pauses_whole--;
    } else {
        /* Time without a processor is no price of the work, and smaller pauses would lose it more often. */
        double running = (double)(os_processor_time(pthread_self()) - record->processor_time_before);
        learn_costs(gc, report, MIN(duration, 1.25 * running), time_since_last);
        if (gc->plan.takes_shortcuts)
            tenuring_observe(&budget->habits, &(tenuring_sample){report->young_bytes, tally->young_bytes,
                                                                 report->survivor_bytes, tally->survived_again_bytes});
    }
    average_add(&budget->promotion, (double)tally->promoted_bytes, 0.25);
    if (report->young_bytes >= 64 * KIB)
        POKE(budget->promotion_share, 0.75 * PEEK(budget->promotion_share) +
                                          0.25 * MIN(1, (double)tally->promoted_bytes / (double)report->young_bytes));
    overhead_observe(&budget->overhead, duration, false, time_since_last);
    if (gc->plan.adapts_sizes)
        report->decision = budget_adapt(gc);
    else if (budget->capacity_limits_eden &&
             overhead_share(&budget->overhead) > 1 / (1 + (double)gc->options.gc_time_ratio))
        budget_grow(gc, PEEK(budget->capacity) / 8 * 9);
}

static void choose_threshold(collector *gc, young_report *report)
{
    budget *budget = &gc->budget;
    report->desired_survivor_bytes = PEEK(budget->survivor_capacity) * gc->options.target_survivor_percent / 100;
    unsigned threshold =
        tenuring_threshold(report->result.tally.bytes_by_age, report->desired_survivor_bytes, budget->threshold_limit);
    POKE(budget->tenuring_threshold, budget->habits.pauses_at_once ? 0 : threshold);
}

static void count(collector *gc, const young_report *report)
{
    const scavenge_tally *tally = &report->result.tally;
    figures *figures = &gc->figures;
    COUNT_UP(*(report->order.old_region_count ? &figures->mixed_pauses : &figures->young_pauses), 1);
    COUNT_UP(figures->copied_bytes, tally->young_bytes + tally->old_bytes);
    COUNT_UP(figures->promoted_bytes, tally->promoted_bytes);
    COUNT_UP(figures->evacuation_failures, tally->failed_objects != 0);
    gc->stress_bytes += report->young_bytes;
}

static scavenge_result run_scavenge(collector *gc, scavenge_order order)
{
    bool starts_marking = order.starts_marking;
    /* What is promoted untraced greys nothing, so it must be old before the snapshot is taken. */
    order.starts_marking &= !order.promotes_everything;
    if (order.starts_marking)
        mark_begin(&gc->marker);
    scavenge_result result = scavenge(&gc->parts, &order, gc->scratch);
    if (starts_marking && order.promotes_everything) {
        mark_begin(&gc->marker);
        mark_grey_roots_and_young(&gc->marker);
    }
    roots_cover_split_stores(&gc->parts, starts_marking);
    return result;
}

pause_outcome pause_young(collector *gc, young_reason reason, bool starts_cycle)
{
    size_t expected = (size_t)(gc->budget.planner.survival.value * (double)young_used_bytes(&gc->young));
    heap_touch_ahead(&gc->heap, expected + gc->heap.region_bytes);
    pause_record record;
    if (!pause_begin(gc, &record, "CollectYoung"))
        return PAUSE_REFUSED;
    record.id = gc->next_id++;
    roots_retire_buffers(&gc->parts);
    pause_verify(gc, &record, BEFORE_YOUNG_PAUSE);
    fibers_settle(&gc->parts);

    starts_cycle &= collector_phase(gc) == PHASE_IDLE;
    young_report report = {.reason = reason,
                           .phase = collector_phase(gc),
                           .young_bytes = young_used_bytes(&gc->young),
                           .survivor_bytes = PEEK(gc->young.survivor_bytes)};
    report.order = plan_pause(gc, &report, starts_cycle && !gc->plan.has_initial_mark);
    report.result = run_scavenge(gc, report.order);

    /* Without room to copy into, further mixed pauses would free nothing. */
    bool failed = report.result.tally.failed_objects != 0;
    if (report.phase == PHASE_MIXING && (!gc->candidates.count || (failed && !report.result.tally.old_objects)))
        cycle_end_mixing(gc);
    count(gc, &report);
    learn(gc, &report, &record);
    if (report.order.starts_marking)
        cycle_begin(gc);
    budget_renew(gc, false);
    choose_threshold(gc, &report);
    pause_verify(gc, &record, AFTER_YOUNG_PAUSE);
    if (report.order.starts_marking)
        pause_verify(gc, &record, AT_MARK_START);
    pause_end(gc, &record);
    gc->last_collection_end = gc->last_pause_end;

    report_young(gc, &record, &report);
    if (report.phase == PHASE_MIXING && collector_phase(gc) == PHASE_IDLE)
        candidates_release_sets(&gc->candidates);
    if (report.order.starts_marking)
        cycle_announce(gc);
    else if (starts_cycle && !failed)
        cycle_initial_mark(gc);
    return failed ? PAUSE_OUT_OF_ROOM : PAUSE_DONE;
}
