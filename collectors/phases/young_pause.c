#include "collectors/phases/young_pause.h"

#include "barriers/split_store.h"
#include "collectors/parts/settling.h"
#include "collectors/parts/verify_stacks.h"
#include "collectors/phases/cycle.h"
#include "collectors/phases/gc_log.h"
#include "collectors/phases/limits.h"
#include "collectors/phases/mistakes.h"
#include "collectors/phases/plain_mode.h"
#include "support/log/log.h"

#include <inttypes.h>
#include <limits.h>

/* Takes the best candidates that the target and the free room allow, and at least one. */
static void choose_old_regions(collector *gc, scavenge_order *order, young_report *report, size_t young_survivors)
{
    const planner *planner = &gc->ergonomics.planner;
    candidates *set = &gc->candidates;
    double time_left = planner_old_budget(planner, ergonomics_goal(&gc->ergonomics), report->predicted);
    double holes = (double)report->before.hole_bytes * (1 - gc->ergonomics.spill.share);
    size_t room = less_or_zero((report->before.free_bytes + (size_t)holes) / 4 * 3, young_survivors), taken = 0;
    for (const region *next; (next = candidates_peek(set, taken)); taken++) {
        double cost = planner_predict_region(planner, next->live_bytes, next->objects,
                                             (double)load_relaxed(next->remembered_count));
        if (taken && (cost > time_left || next->live_bytes > room))
            break;
        time_left -= cost;
        room = less_or_zero(room, next->live_bytes);
        report->predicted += cost;
        report->old_slots += load_relaxed(next->remembered_count);
    }
    order->old_regions = set->regions + set->first;
    order->old_region_count = taken;
    set->first += taken;
    set->count -= taken;
}

static scavenge_order plan_pause(collector *gc, young_report *report, bool starts_marking)
{
    const ergonomics *policy = &gc->ergonomics;
    const heap_sample *heap = &report->before;
    double young_bytes = (double)sample_young_bytes(heap);
    /* A clearer looks at the prefix of whatever a weak entry named a moment ago. */
    bool has_readers =
        heap->phase == PHASE_MARKING || heap->phase == PHASE_REBUILDING || weak_table_is_clearing(&gc->weak);
    scavenge_order order = {.tenuring_threshold = policy->limits.tenuring_threshold,
                            .survivor_capacity = policy->limits.survivor_capacity,
                            .starts_marking = starts_marking,
                            .has_candidates = phase_has_candidates(heap->phase),
                            .large_freedom = heap->phase == PHASE_IDLE ? FREE_ALL
                                             : has_readers             ? FREE_FRESH_BYTES
                                                                       : FREE_BYTES,
                            .large_are_due = young_large_are_due(&gc->heap, 0, policy->limits.large_budget / 2),
                            .most_large_pauses = gc->options.max_tenuring_threshold_given
                                                     ? (unsigned)gc->options.max_tenuring_threshold
                                                     : UINT_MAX};
    report->predicted = planner_predict_young(&policy->planner, young_bytes, (double)heap->logged_slots);
    bool stays = load_relaxed(gc->typed_objects_stay);
    if (heap->phase == PHASE_MIXING && !stays && !ergonomics_must_promote_whole(policy, heap))
        choose_old_regions(gc, &order, report, (size_t)(policy->planner.survival.value * young_bytes));
    order.promotes_everything = stays || (!order.old_region_count && ergonomics_promotes_whole(policy, heap));
    order.copy_work = planner_work_to_copy(&policy->planner, young_bytes, report->predicted);
    if (order.promotes_everything)
        report->predicted = planner_predict_whole(&policy->planner, young_bytes);
    order.thread_words = policy->planner.fixed_words;
    order.fiber_words = policy->planner.fiber_words_per_byte.value * young_bytes;
    return order;
}

/* What a pause spends before its scavenge. */
typedef struct preparation {
    uint64_t fixed_time;
    size_t fiber_words;
} preparation;

static preparation prepare(collector *gc, pause_record *record)
{
    const options *chosen = &gc->options;
    roots_retire_tlabs(&gc->parts);
    pause_verify(gc, record, BEFORE_YOUNG_PAUSE);
    mistakes_look(gc, record, BEFORE_YOUNG_PAUSE);
    settle_threads(&gc->parts, chosen->private_stacks);
    uint64_t clock = os_now(), fixed_time = clock - record->began - record->verify_time;
    if (chosen->private_stacks && (chosen->verify_before || chosen->verify_during || chosen->verify_after)) {
        verify_private_stacks(&gc->parts, "before a young pause");
        record->verify_time += os_lap(&clock);
    }
    return (preparation){fixed_time, plain_mode_lets_fibers_settle(gc) ? settle_fibers(&gc->parts) : 0};
}

static void explain_if_out_of_reach(collector *gc, const pause_record *record)
{
    const planner *planner = &gc->ergonomics.planner;
    if (gc->has_explained_reach || !gc->plan.plans_pauses || planner->pauses < PLANNER_RECENT ||
        !planner_is_out_of_reach(planner, ergonomics_goal(&gc->ergonomics)))
        return;
    gc->has_explained_reach = true;
    log_line(LOG_GC_LULL, LOG_INFO,
             "GC(%" PRIu64 ") Target out of reach: stopping %zu threads and reading %.0fK of stacks and ranges takes "
             "%.3fms, so eden is sized for pauses to take a tenth of the time",
             record->id, load_relaxed(gc->world.threads.count), planner->fixed_words * WORD / KIB,
             planner->fixed_time / MILLISECOND);
}

static void learn(collector *gc, young_report *report, const pause_record *record, preparation prepared)
{
    const scavenge_tally *tally = &report->result.tally;
    counters *counters = &gc->counters;
    add_relaxed(*(report->order.old_region_count ? &counters->mixed_pauses : &counters->young_pauses), 1);
    add_relaxed(counters->copied_bytes, tally->young_bytes + tally->old_bytes);
    add_relaxed(counters->promoted_bytes, tally->promoted_bytes);
    add_relaxed(counters->born_old_bytes, report->result.tenured_large_bytes);
    add_relaxed(gc->cycle.large_bytes_wanted, report->result.tenured_large_bytes);
    add_relaxed(counters->evacuation_failures, tally->failed_objects != 0);

    size_t young_bytes = sample_young_bytes(&report->before);
    double duration = (double)(os_now() - record->began - record->verify_time);
    /* Time without a processor is no price of the work, and smaller pauses would lose it more often. */
    double running = (double)(os_processor_time(pthread_self()) - record->processor_time_before);
    double fixed_time = (double)(prepared.fixed_time + report->result.fixed_roots_time);
    pause_sample costs = {.young_bytes = (double)young_bytes,
                          .young_work = {{[COST_PAUSE] = 1,
                                          [COST_BYTE] = (double)tally->young_bytes,
                                          [COST_OBJECT] = (double)(tally->young_objects + tally->failed_objects),
                                          [COST_SLOT] = (double)less_or_zero(tally->slots, report->old_slots),
                                          [COST_FIBER_WORD] = (double)(tally->fiber_words + prepared.fiber_words),
                                          [COST_PIN] = (double)tally->pins}},
                          .old_work = {{[COST_BYTE] = (double)tally->old_bytes,
                                        [COST_OLD_OBJECT] = (double)tally->old_objects,
                                        [COST_SLOT] = (double)report->old_slots}},
                          .duration = MIN(duration, fixed_time + 1.25 * running),
                          .fixed_time = fixed_time,
                          .fixed_words = (double)(tally->stack_words - tally->fiber_words),
                          .target = ergonomics_goal(&gc->ergonomics).target,
                          .time_since_last = (double)(record->began - gc->last_collection_end)};
    tenuring_sample survival = {young_bytes, tally->survived_by_age, tally->bytes_by_age};
    const heap_sample *before = &report->before, after = limits_sample(gc);
    young_outcome outcome = {costs,
                             duration,
                             !report->order.promotes_everything,
                             tally->promoted_bytes,
                             .spilled_bytes = less_or_zero(before->free_bytes + before->young_region_bytes,
                                                           after.free_bytes + after.young_region_bytes),
                             .had_holes = before->hole_bytes > 2 * tally->promoted_bytes &&
                                          !report->order.old_region_count && before->phase != PHASE_SWEEPING,
                             .survival = survival};
    report->decision = ergonomics_after_young_pause(&gc->ergonomics, &after, &outcome);
    limits_publish(gc);
}

static scavenge_result run_scavenge(collector *gc, scavenge_order order)
{
    bool starts_marking = order.starts_marking;
    /* What is promoted untraced greys nothing, so it must be old before the snapshot is taken. */
    order.starts_marking &= !order.promotes_everything;
    bool updates = gc->heap.marking && heap_has_plain(&gc->heap); /* INV-UPDATE */
    order.greys = order.starts_marking || (updates && !order.promotes_everything);
    if (order.starts_marking)
        mark_begin(&gc->marker);
    if (updates && order.promotes_everything)
        mark_grey_roots_and_young(&gc->marker, false);
    scavenge_result result = scavenge(&gc->parts, &order, gc->scratch);
    if (starts_marking && order.promotes_everything) {
        mark_begin(&gc->marker);
        mark_grey_roots_and_young(&gc->marker, true);
    }
    split_store_cover(&gc->barrier, &gc->world.threads, &gc->direct, starts_marking);
    return result;
}

pause_outcome pause_young(collector *gc, young_reason reason, bool starts_cycle)
{
    size_t expected = (size_t)(gc->ergonomics.planner.survival.value * (double)young_used_bytes(&gc->young));
    heap_touch_ahead(&gc->heap, expected + gc->heap.region_bytes);
    plain_mode_reconsider(gc);
    if (starts_cycle)
        cycle_prepare(gc, reason);
    pause_record record;
    if (!pause_begin(gc, &record, "CollectYoung"))
        return PAUSE_REFUSED;
    record.id = gc->next_id++;
    preparation prepared = prepare(gc, &record);

    starts_cycle &= collector_phase(gc) == PHASE_IDLE;
    young_report report = {.reason = reason, .before = limits_sample(gc)};
    report.order = plan_pause(gc, &report, starts_cycle && !gc->plan.has_initial_mark);
    report.result = run_scavenge(gc, report.order);

    /* Without room to copy into, further mixed pauses would free nothing. */
    bool failed = report.result.tally.failed_objects != 0;
    if (report.before.phase == PHASE_MIXING && (!gc->candidates.count || load_relaxed(gc->typed_objects_stay) ||
                                                (failed && !report.result.tally.old_objects))) {
        cycle_end(gc);
        ergonomics_after_mixing(&gc->ergonomics, HEAP_SAMPLE(gc));
    }
    learn(gc, &report, &record, prepared);
    if (report.order.starts_marking)
        cycle_begin(gc);
    pause_verify(gc, &record, AFTER_YOUNG_PAUSE);
    mistakes_look(gc, &record, AFTER_YOUNG_PAUSE);
    if (report.order.starts_marking)
        pause_verify(gc, &record, AT_MARK_START);
    pause_end(gc, &record);
    gc->last_collection_end = gc->last_pause_end;

    gc_log_young(gc, &record, &report);
    explain_if_out_of_reach(gc, &record);
    if (report.before.phase == PHASE_MIXING && collector_phase(gc) == PHASE_IDLE)
        candidates_release_sets(&gc->candidates);
    if (report.order.starts_marking)
        cycle_announce(gc);
    else if (starts_cycle && !failed)
        cycle_advance(gc);
    return failed ? PAUSE_OUT_OF_ROOM : PAUSE_DONE;
}
