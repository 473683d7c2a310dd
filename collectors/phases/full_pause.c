#include "collectors/phases/full_pause.h"

#include "barriers/split_store.h"
#include "collectors/parts/rejuvenate.h"
#include "collectors/phases/cycle.h"
#include "collectors/phases/gc_log.h"
#include "collectors/phases/limits.h"
#include "collectors/phases/mistakes.h"

/* Tries harder and harder until the waiting allocation fits. */
static bool collect(collector *gc, const full_order *wanted, full_report *report)
{
    compact_order order = {.worker_count = gc->plan.full_workers,
                           .slides = !wanted->may_only_sweep ||
                                     gc->sweeps_since_compaction >= gc->plan.sweeps_before_compaction,
                           .moves_everything = gc->options.stress,
                           .serial = load_relaxed(gc->counters.full_pauses)};
    for (;;) {
        compact_result result = compact(&gc->marker, &order, gc->scratch);
        for (unsigned phase = 0; phase < COMPACT_PHASES; phase++)
            report->result.times[phase] += result.times[phase];
        report->compacted |= order.slides;
        gc->sweeps_since_compaction = order.slides ? 0 : gc->sweeps_since_compaction + 1;
        /* A sweep alone must leave an eden, or the next allocation would bring the next full pause. */
        if ((order.slides || heap_free_bytes(&gc->heap)) &&
            (!wanted->serve || wanted->serve(wanted->waiting, order.tightly)))
            return true;
        if (order.tightly)
            return false;
        order = (compact_order){.worker_count = order.worker_count, .slides = true, .tightly = order.slides};
    }
}

pause_outcome pause_full(collector *gc, full_order order)
{
    gate_close(&gc->gate);
    pause_record record;
    if (!pause_begin(gc, &record, "CollectFull")) {
        gate_open(&gc->gate);
        return PAUSE_REFUSED;
    }
    record.id = gc->next_id++;
    roots_retire_tlabs(&gc->parts);
    pause_verify(gc, &record, BEFORE_FULL_PAUSE);
    mistakes_look(gc, &record, BEFORE_FULL_PAUSE);

    full_report report = {.cause = order.cause, .interrupted = collector_phase(gc), .was_forced = order.may_only_sweep};
    cycle_end(gc);
    bool served = collect(gc, &order, &report);
    size_t live_bytes = heap_tenured_bytes(&gc->heap);
    rejuvenate_pinned_regions(&gc->parts);
    /* Only now is it settled which objects are old. Serving the allocation may have begun a TLAB. */
    roots_retire_tlabs(&gc->parts);
    split_store_cover(&gc->barrier, &gc->world.threads, &gc->direct, false);

    add_relaxed(gc->counters.full_pauses, 1);
    bool is_within_limit = ergonomics_after_full_pause(&gc->ergonomics, HEAP_SAMPLE(gc), live_bytes,
                                                       (double)(os_now() - record.began - record.verify_time),
                                                       (double)(record.began - gc->last_collection_end), order.serve);
    limits_publish(gc);
    pause_verify(gc, &record, AFTER_FULL_PAUSE);
    mistakes_look(gc, &record, AFTER_FULL_PAUSE);
    pause_end(gc, &record);
    gc->last_collection_end = gc->last_pause_end;
    gate_open(&gc->gate);

    candidates_release_sets(&gc->candidates);
    gc_log_full(gc, &record, &report);
    return !served ? PAUSE_OUT_OF_ROOM : is_within_limit ? PAUSE_DONE : PAUSE_OVERHEAD_EXCEEDED;
}
