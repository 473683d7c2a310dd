#include "collectors/phases/mistakes.h"

#include "collectors/parts/roots.h"

void mistakes_look(collector *gc, pause_record *record, verify_moment moment)
{
    if (!gc->parts.escapes && !gc->heap.shadow)
        return;
    bool is_before = moment == BEFORE_YOUNG_PAUSE || moment == BEFORE_FULL_PAUSE;
    uint64_t clock = os_now();
    bool closed = collector_phase(gc) == PHASE_SWEEPING && gate_close(&gc->gate);
    roots_retire_tlabs(&gc->parts);
    if (gc->heap.shadow)
        (is_before ? store_check_compare : store_check_renew)(&gc->stores);
    if (gc->parts.escapes)
        (is_before ? escapes_note_targets : escapes_report_vacated)(gc->parts.escapes);
    if (closed)
        gate_open(&gc->gate);
    record->verify_time += os_lap(&clock);
}
