/* Full pauses: the only old collection of some plans, and the last resort of the others. */
#include "collectors/allocation.h"
#include "collectors/budget.h"
#include "collectors/cycle.h"
#include "collectors/parts/rejuvenate.h"
#include "collectors/parts/roots.h"
#include "collectors/pause.h"
#include "collectors/report.h"

static void collect(collector *gc, compact_order order, full_report *report)
{
    compact_result result = compact(&gc->marker, &order, gc->scratch);
    for (unsigned phase = 0; phase < COMPACT_PHASES; phase++)
        report->result.times[phase] += result.times[phase];
    report->compacted |= order.slides;
    gc->sweeps_since_compaction = order.slides ? 0 : gc->sweeps_since_compaction + 1;
}

/* Tries harder and harder until the waiting allocation fits. */
static bool collect_for(collector *gc, request *waiting, bool slides, full_report *report)
{
    compact_order order = {.seats = gc->plan.full_workers,
                           .slides = slides,
                           .moves_everything = gc->options.stress,
                           .serial = PEEK(gc->figures.full_pauses)};
    for (;;) {
        collect(gc, order, report);
        if (waiting)
            waiting->is_desperate = order.tightly;
        /* A sweep alone must leave an eden, or the next allocation would bring the next full pause. */
        bool has_eden = order.slides || heap_free_bytes(&gc->heap) > 0;
        /* Only large objects that count on the room between pins can have taken the heap past its limit. */
        bool is_within_limit = !waiting || heap_tenured_bytes(&gc->heap) <= gc->heap.max_bytes;
        if (has_eden && is_within_limit && (!waiting || allocation_try(gc, waiting, true) == ALLOCATED))
            return true;
        if (order.tightly)
            return false;
        order = (compact_order){.seats = order.seats, .slides = true, .tightly = order.slides};
    }
}

static bool is_futile(collector *gc, double duration, double time_since_last)
{
    double free_share = 1 - (double)heap_tenured_bytes(&gc->heap) / (double)gc->heap.max_bytes;
    return sizing_overhead_exceeded(&gc->futile_pauses, duration / (duration + time_since_last), free_share);
}

pause_outcome pause_full(collector *gc, const char *cause, bool may_only_sweep, request *waiting)
{
    cycle_close_gate(gc);
    pause_record record;
    if (!pause_begin(gc, &record, "CollectFull")) {
        cycle_open_gate(gc);
        return PAUSE_REFUSED;
    }
    record.id = gc->next_id++;
    roots_retire_buffers(&gc->parts);
    pause_verify(gc, &record, BEFORE_FULL_PAUSE);

    full_report report = {.cause = cause, .interrupted = collector_phase(gc), .was_forced = may_only_sweep};
    cycle_abandon(gc);
    bool slides = !may_only_sweep || gc->sweeps_since_compaction >= gc->plan.sweeps_before_compaction;
    bool served = collect_for(gc, waiting, slides, &report);
    size_t live_bytes = heap_tenured_bytes(&gc->heap);
    rejuvenate_pinned_regions(&gc->parts);
    /* Only now is it settled which objects are old. Serving the allocation may have begun a buffer. */
    roots_retire_buffers(&gc->parts);
    roots_cover_split_stores(&gc->parts, false);

    double duration = (double)(os_now() - record.began - record.verify_time);
    double time_since_last = (double)(record.began - gc->last_collection_end);
    overhead_observe(&gc->budget.overhead, duration, true, time_since_last);
    if (waiting && gc->plan.limits_overhead && is_futile(gc, duration, time_since_last))
        waiting->over_limit = true;
    COUNT_UP(gc->figures.full_pauses, 1);
    gc->stress_bytes = 0;
    budget_fit_live(gc, live_bytes);
    budget_renew(gc, true);
    gc->budget.pacer.room_after_cycle = (double)budget_old_room(gc);
    pause_verify(gc, &record, AFTER_FULL_PAUSE);
    pause_end(gc, &record);
    gc->last_collection_end = gc->last_pause_end;
    cycle_open_gate(gc);

    candidates_release_sets(&gc->candidates);
    report_full(gc, &record, &report);
    keeper_note_live(gc);
    return served ? PAUSE_DONE : PAUSE_OUT_OF_ROOM;
}
