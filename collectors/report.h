/* The collector's lines in the log, and its events. They are written after the pause that they describe, under the
 * world's lock. */
#ifndef LULL_COLLECTORS_REPORT_H
#define LULL_COLLECTORS_REPORT_H

#include "collectors/parts/compact.h"
#include "collectors/parts/scavenge.h"
#include "collectors/pause.h"

typedef struct young_report {
    young_reason reason;
    cycle_phase phase;                  /* before the pause */
    size_t young_bytes, survivor_bytes; /* likewise */
    size_t old_slots;
    double predicted;
    scavenge_order order;
    scavenge_result result;
    size_t desired_survivor_bytes;
    sizing_decision decision; /* without a reason if there was none */
} young_report;

typedef struct full_report {
    const char *cause;
    cycle_phase interrupted;
    bool was_forced, compacted;
    compact_result result;
} full_report;

const char *report_cause(const plan *plan, young_reason reason);
void report_start(const collector *gc);
void report_young(collector *gc, const pause_record *record, const young_report *report);
void report_full(collector *gc, const pause_record *record, const full_report *report);
void report_cycle_pause(collector *gc, pause_record *record, lull_event_kind kind);
void report_concurrent_start(const collector *gc, log_title title);
void report_concurrent_end(const collector *gc, log_title title, uint64_t duration);
/* The cycle has freed what it found dead, and counts as completed. */
void report_cycle_swept(collector *gc);
void report_cycle_end(const collector *gc);

#endif
