#include "collectors/phases/pause.h"

#include "collectors/parts/roots.h"
#include "collectors/parts/settling.h"
#include "collectors/parts/verify.h"
#include "collectors/parts/verify_escapes.h"
#include "collectors/parts/verify_stacks.h"
#include "collectors/parts/verify_update.h"
#include "collectors/phases/embedding.h"
#include "heap/large.h"
#include "safepoint/thread_name.h"
#include "support/log/log.h"

#include <string.h>

#define FIRST_BACK_OFF (50 * MILLISECOND)
#define LONGEST_BACK_OFF SECOND

static occupancy measure(const collector *gc)
{
    return (occupancy){young_used_bytes(&gc->young), heap_tenured_bytes(&gc->heap),
                       load_relaxed(gc->young.survivor_bytes), load_relaxed(gc->heap.large_bytes)};
}

void pause_count_stall(collector *gc, stall_kind kind, uint64_t duration)
{
    histogram_record(&gc->counters.stalls, duration);
    durations_record(&gc->events.stalls[kind], duration);
}

bool pause_begin(collector *gc, pause_record *record, const char *operation)
{
    ASSERT_IN(WORLD_LOCKED);
    *record = (pause_record){.operation = operation, .processor_time_before = os_processor_time(pthread_self())};
    if (log_enabled(LOG_GC_CPU, LOG_INFO))
        getrusage(RUSAGE_SELF, &record->usage_before);
    record->began = os_now();
    if (record->began < gc->retry_stop_at || embedding_forbids_pause(gc))
        return false;
    if (gc->parts.embedder) {
        embedding_stop(gc, strcmp(operation, "Remark") == 0);
    } else if (!world_stop(&gc->world)) {
        gc->stop_back_off = MIN(MAX(2 * gc->stop_back_off, FIRST_BACK_OFF), LONGEST_BACK_OFF);
        gc->retry_stop_at = os_now() + gc->stop_back_off;
        pause_count_stall(gc, STALL_ABANDONED_STOP, os_now() - record->began);
        log_line(LOG_GC_LULL, LOG_INFO, "Stop abandoned after %.3fms: thread \"%s\" did not stop",
                 (double)(os_now() - record->began) / MILLISECOND, world_late_thread(&gc->world));
        return false;
    }
    gc->stop_back_off = 0;
    record->time_to_stop = os_now() - record->began;
    record->time_since_last = record->began - gc->last_pause_end;
    record->before = measure(gc);
    settle_free_stale_pins(&gc->parts);
    large_drop_spans(&gc->heap);
    return true;
}

void pause_verify(collector *gc, pause_record *record, verify_moment moment)
{
    const options *chosen = &gc->options;
    const struct {
        bool is_wanted;
        const char *text;
    } moments[] = {[BEFORE_YOUNG_PAUSE] = {chosen->verify_before, "before a young pause"},
                   [AFTER_YOUNG_PAUSE] = {chosen->verify_after, "after a young pause"},
                   [BEFORE_FULL_PAUSE] = {chosen->verify_before, "before a full pause"},
                   [AFTER_FULL_PAUSE] = {chosen->verify_after || chosen->verify_during, "after a full pause"},
                   [AT_MARK_START] = {chosen->verify_during, "at the start of marking"},
                   [AT_MARK_END] = {chosen->verify_during, "at the end of marking"}};
    if (!moments[moment].is_wanted)
        return;
    uint64_t clock = os_now();
    bool sweeping = collector_phase(gc) == PHASE_SWEEPING, closed = sweeping && gate_close(&gc->gate);
    roots_retire_tlabs(&gc->parts);
    verify_private_stacks(&gc->parts, moments[moment].text);
    verify_heap(&gc->parts, (verify_order){.moment = moments[moment].text,
                                           .marks_complete = moment == AT_MARK_END,
                                           .sets_complete = collector_phase(gc) == PHASE_MIXING,
                                           .is_swept = !sweeping,
                                           .log_is_fresh = moment == AFTER_YOUNG_PAUSE || moment == AFTER_FULL_PAUSE});
    if (moment == AT_MARK_END && gc->parts.escapes)
        escapes_report_unmarked(gc->parts.escapes);
    if (moment == AT_MARK_START && !heap_has_plain(&gc->heap))
        verify_snapshot_take(&gc->verified, &gc->parts);
    if (moment == AT_MARK_END && heap_has_plain(&gc->heap))
        verify_update(&gc->parts, gc->marker.misses);
    else if (moment == AT_MARK_END)
        verify_snapshot_check(&gc->verified, &gc->parts);
    if (closed)
        gate_open(&gc->gate);
    record->verify_time += os_lap(&clock);
}

void pause_end(collector *gc, pause_record *record)
{
    record->after = measure(gc);
    gc->last_pause_end = os_now();
    record->duration = gc->last_pause_end - record->began - record->verify_time;
    histogram_record(&gc->counters.pauses, record->duration);
    record->target = load_relaxed(gc->limits.target);
    if (pause_missed(record)) {
        add_relaxed(gc->counters.missed_pauses, 1);
        if (gc->world.straggled > record->time_to_stop / 2) /* a running thread may rename itself */
            memcpy(record->late_thread, gc->world.straggler->name, sizeof record->late_thread);
    }
    if (gc->parts.embedder)
        embedding_resume(gc);
    else
        world_resume(&gc->world);
    weak_table_announce(&gc->weak);
    if (record->late_thread[0]) {
        thread_name_refresh(gc->world.straggler);
        const char *name = thread_name_known(gc->world.straggler, record->late_thread);
        memmove(record->late_thread, name, strlen(name) + 1);
    }
    if (mutator_current()) /* lull's own threads have clocks of their own */
        add_relaxed(gc->counters.leader_time, os_processor_time(pthread_self()) - record->processor_time_before);
}
