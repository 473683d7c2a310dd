/* The collector's lines in the log, and its events. They are written after the pause that they describe, under the
 * world's lock. */
#pragma once

#include "collectors/parts/compact.h"
#include "collectors/parts/scavenge.h"
#include "collectors/phases/pause.h"

typedef struct young_report {
    young_reason reason;
    heap_sample before;
    size_t old_slots;
    double predicted;
    scavenge_order order;
    scavenge_result result;
    sizing_decision decision; /* without a reason if there was none */
} young_report;

typedef struct full_report {
    const char *cause;
    cycle_phase interrupted;
    bool was_forced, compacted;
    compact_result result;
} full_report;

const char *gc_log_cause(const plan *plan, young_reason reason);
void gc_log_start(const collector *gc);
void gc_log_young(collector *gc, const pause_record *record, const young_report *report);
void gc_log_full(collector *gc, const pause_record *record, const full_report *report);
void gc_log_cycle_pause(collector *gc, pause_record *record, lull_event_kind kind);
void gc_log_concurrent_start(collector *gc, log_title title);
/* Of the phase that began at `cycle.phase_began`. */
void gc_log_concurrent_end(const collector *gc, log_title title, uint64_t duration);
/* The cycle has freed what it found dead, and counts as completed. */
void gc_log_cycle_swept(collector *gc);
void gc_log_cycle_end(const collector *gc);
