/* The background threads have normal priority and yield after each slice. At SCHED_IDLE one could be kept off the
 * processor for seconds while it holds work, and only a privileged process could raise it again. */
#include "collectors/control/concurrent.h"

#include "collectors/control/uncommit.h"
#include "collectors/phases/cycle.h"
#include "collectors/phases/embedding.h"
#include "collectors/phases/stall.h"
#include "collectors/phases/young_pause.h"
#include "safepoint/thread_name.h"
#include "support/log/log.h"

#define SLICE (50 * MICROSECOND)

static bool prepare_remark(collector *gc)
{
    if (!cycle_prepare_remark(gc))
        return false;
    /* The remark scans every young object, at about a nanosecond for each byte. */
    if (heap_has_plain(&gc->heap) && young_used_bytes(&gc->young) > load_relaxed(gc->limits.target) / 8)
        pause_young(gc, YOUNG_EDEN_FULL, false);
    return true;
}

/* Never waits: the slice that is still inside will try again when it ends. */
static void try_to_advance(collector *gc, cycle_phase phase)
{
    if (load_relaxed(gc->gate.state) || !world_try_lock(&gc->world))
        return;
    SCHEDULE_POINT(CLOSING_GATE);
    if (gate_try_close(&gc->gate)) {
        if (collector_phase(gc) == phase && !cycle_has_work(gc) && (phase != PHASE_MARKING || prepare_remark(gc)))
            cycle_advance(gc);
        gate_open(&gc->gate);
    }
    uncommit_notice(gc);
    world_unlock(&gc->world);
}

/* Does one slice, and moves on to the next phase if this one is over. Returns its time, or 0 if there was no work. */
static uint64_t do_slice(collector *gc)
{
    ASSERT_NOT_IN(NO_SAFEPOINT | WORLD_LOCKED);
    cycle *cycle = &gc->cycle;
    if (!gate_enter(&gc->gate))
        return 0;
    uint64_t began = os_now();
    /* acquire: pairs with enter_phase, for a cycle that starts while the gate is open. */
    cycle_phase phase = (cycle_phase)atomic_load_explicit(&cycle->phase, memory_order_acquire);
    uint64_t spent = cycle_work_until(gc, phase, began + SLICE) ? os_now() - began + 1 : 0;
    bool is_over = phase_is_concurrent(phase) && !cycle_has_work(gc);
    if (phase == PHASE_MARKING) {
        add_relaxed(cycle->mark_time, MIN(spent, 2 * SLICE)); /* more is time without the processor */
        store_relaxed(cycle->backlog, is_over ? 0 : less_or_zero(load_relaxed(cycle->backlog), 2));
    }
    SCHEDULE_POINT(SLICE_ENDING);
    gate_leave(&gc->gate);
    if (is_over)
        try_to_advance(gc, phase);
    return spent;
}

void *concurrent_run_background(void *context)
{
    collector *gc = context;
    for (uint32_t seen; thread_group_continues(&gc->concurrent_threads, &seen);) {
        if (!phase_is_concurrent(collector_phase(gc)) || embedding_awaits_program(gc))
            event_count_wait(&gc->concurrent_threads.work, seen, OS_FOREVER);
        else if (world_is_stopping(&gc->world))
            world_sleep_through_stop(&gc->world);
        else if (do_slice(gc))
            os_yield();
        else
            event_count_wait(&gc->concurrent_threads.work, seen, 4 * SLICE);
    }
    return NULL;
}

void *concurrent_assist(void *context)
{
    uint64_t began = stall_clock(context), spent = do_slice(context);
    if (!spent) {
        stall_end(context, STALL_AROUND_PAUSE, began);
        return NULL;
    }
    spent = MAX(spent, less_or_zero(stall_clock(context), began)); /* it may have gone on to end the phase */
    pause_count_stall(context, STALL_ASSIST, spent);
    if (log_enabled(LOG_GC_LULL, LOG_TRACE))
        log_line(LOG_GC_LULL, LOG_TRACE, "Assist of thread \"%s\": %.3fms", thread_name_own(mutator_current()).text,
                 (double)spent / MILLISECOND);
    return context;
}

static void help_or_wait(collector *gc, unsigned *turns)
{
    if (world_is_stopping(&gc->world) || !do_slice(gc))
        world_await(&gc->world, turns);
}

void *concurrent_await_clearing(void *context)
{
    collector *gc = context;
    uint64_t began = stall_clock(gc);
    for (unsigned turns = 0; weak_table_is_clearing(&gc->weak);)
        help_or_wait(gc, &turns);
    stall_end(gc, STALL_CLEANERS, began);
    return NULL;
}

void concurrent_drive(collector *gc)
{
    uint64_t epoch = load_relaxed(gc->limits.epoch);
    for (unsigned turns = 0; phase_is_concurrent(collector_phase(gc)) && load_relaxed(gc->limits.epoch) == epoch &&
                             !embedding_forbids_pause(gc);)
        help_or_wait(gc, &turns);
}
