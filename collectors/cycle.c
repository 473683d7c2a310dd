/* The phases of a cycle, and the pauses between them. */
#include "collectors/cycle.h"

#include "collectors/budget.h"
#include "collectors/parts/roots.h"
#include "collectors/pause.h"
#include "collectors/report.h"
#include "collectors/selection.h"
#include "support/schedule.h"

/* release: a slice that finds the phase, in cycle_work, also finds its work set up. */
static void enter_phase(collector *gc, cycle_phase phase, size_t runway)
{
    POKE(gc->cycle.inflow_before,
         collector_inflow(gc) + (size_t)(PEEK(gc->budget.promotion_share) * (double)PEEK(gc->young.eden_bytes)));
    POKE(gc->cycle.runway, runway);
    atomic_store_explicit(&gc->cycle.phase, phase, memory_order_release);
}

static void open_title(collector *gc, log_title title)
{
    report_concurrent_start(gc, title);
    gc->cycle.phase_began = os_now();
}

void cycle_begin(collector *gc)
{
    cycle *cycle = &gc->cycle;
    COUNT_UP(cycle->started, 1);
    cycle->id = gc->next_id++;
    cycle->began = os_now();
    cycle->stalls_before = PEEK(gc->figures.stalls.count);
    cycle->stall_time_before = PEEK(gc->figures.stalls.total);
    POKE(cycle->mark_time, 0);
    POKE(cycle->backlog, 0);
    POKE(cycle->expected_work, (size_t)pacer_expected_work(&gc->budget.pacer, (double)heap_tenured_bytes(&gc->heap)));
    /* A heap that can grow need not hurry. The last pause before the end promotes all at once, so it is left out. */
    size_t capacity = PEEK(gc->budget.capacity), room = budget_old_room(gc);
    room += MIN(gc->heap.max_bytes - capacity, capacity / 4);
    enter_phase(gc, PHASE_MARKING, room / 10 * 8);
}

void cycle_announce(collector *gc)
{
    report_concurrent_start(gc, gc->plan.cycle);
    open_title(gc, gc->plan.marking);
    cycle_call_threads(gc);
}

void cycle_initial_mark(collector *gc)
{
    pause_record record;
    if (!pause_begin(gc, &record, "InitialMark"))
        return;
    roots_retire_buffers(&gc->parts);
    mark_begin(&gc->marker);
    mark_grey_roots_and_young(&gc->marker);
    roots_cover_split_stores(&gc->parts, true);
    cycle_begin(gc);
    budget_renew(gc, false);
    pause_verify(gc, &record, AT_MARK_START);
    pause_end(gc, &record);
    report_cycle_pause(gc, &record, LULL_EVENT_INITIAL_MARK);
    cycle_announce(gc);
}

/* Gives up, and lets marking go on, if finishing would take more than half the target. */
static void pause_remark(collector *gc)
{
    pause_record record;
    SCHEDULE_POINT(BEFORE_REMARK);
    if (!pause_begin(gc, &record, "Remark"))
        return;
    FOR_EACH_MUTATOR (thread, &gc->world.threads)
        barrier_flush(&gc->barrier, thread);
    uint64_t deadline = os_now() + PEEK(gc->budget.target) / 2;
    mark_for_a_while(&gc->marker, deadline, NULL);
    bool finished = !mark_has_work(&gc->marker);
    if (finished) {
        pause_verify(gc, &record, AT_MARK_END);
        mark_end(&gc->marker);
        sweep_begin(&gc->sweeper, &gc->heap);
        gc->cycle.old_bytes_before = heap_tenured_bytes(&gc->heap);
        /* Holes must be found well before promotion needs them. */
        enter_phase(gc, PHASE_SWEEPING, MIN(gc->cycle.old_bytes_before / 64, heap_free_bytes(&gc->heap) / 4));
    }
    pause_end(gc, &record);
    if (finished)
        report_concurrent_end(gc, gc->plan.marking, record.began - gc->cycle.phase_began);
    report_cycle_pause(gc, &record, LULL_EVENT_REMARK);
    if (finished)
        open_title(gc, gc->plan.sweeping);
}

static void finish_concurrent_part(collector *gc, cycle_phase next)
{
    enter_phase(gc, next, 0);
    budget_renew(gc, false);
    report_cycle_end(gc);
}

static void take_stock(collector *gc)
{
    budget_fit_live(gc, PEEK(gc->sweeper.live_bytes));
    gc->sweeps_since_compaction = 0;
    enter_phase(gc, PHASE_IDLE, 0);
    pacer_observe_cycle(&gc->budget.pacer, (double)PEEK(gc->cycle.mark_time), (double)PEEK(gc->marker.work_done),
                        (double)budget_old_room(gc));
}

static void end_sweep(collector *gc)
{
    report_concurrent_end(gc, gc->plan.sweeping, os_now() - gc->cycle.phase_began);
    open_title(gc, gc->plan.resetting);
    take_stock(gc);
    keeper_note_live(gc);
    report_concurrent_end(gc, gc->plan.resetting, os_now() - gc->cycle.phase_began);
    size_t room = budget_old_room(gc);
    if (gc->plan.mixes)
        selection_choose(gc);

    /* The candidates must be known to every thread's barrier before their sets are built. */
    pause_record record;
    if (gc->plan.mixes && pause_begin(gc, &record, "Cleanup")) {
        if (gc->candidates.count)
            candidates_begin_rebuild(&gc->candidates);
        pause_end(gc, &record);
        report_cycle_pause(gc, &record, LULL_EVENT_CLEANUP);
    } else {
        candidates_drop(&gc->candidates);
        candidates_release_sets(&gc->candidates);
    }
    COUNT_UP(gc->figures.concurrent_cycles, 1);
    report_cycle_swept(gc);
    if (!gc->candidates.count) {
        finish_concurrent_part(gc, PHASE_IDLE);
        return;
    }
    enter_phase(gc, PHASE_REBUILDING, MIN(room, budget_copy_room(gc)) / 4);
    budget_renew(gc, false);
    open_title(gc, gc->plan.rebuilding);
    cycle_call_threads(gc);
}

bool cycle_has_work(const collector *gc)
{
    switch (collector_phase(gc)) {
    case PHASE_MARKING:
        return mark_has_work(&gc->marker);
    case PHASE_SWEEPING:
        return weak_table_is_clearing(&gc->weak) || !region_walk_is_over(&gc->sweeper.walk);
    case PHASE_REBUILDING:
        return candidates_rebuild_has_work(&gc->candidates);
    default:
        return false;
    }
}

void cycle_advance(collector *gc)
{
    if (collector_phase(gc) == PHASE_MARKING) {
        if (!ephemerons_advance(&gc->marker))
            pause_remark(gc);
    } else if (collector_phase(gc) == PHASE_SWEEPING) {
        end_sweep(gc);
    } else if (collector_phase(gc) == PHASE_REBUILDING) {
        report_concurrent_end(gc, gc->plan.rebuilding, os_now() - gc->cycle.phase_began);
        finish_concurrent_part(gc, PHASE_MIXING);
    }
}

void cycle_end_mixing(collector *gc)
{
    candidates_drop(&gc->candidates);
    enter_phase(gc, PHASE_IDLE, 0);
    gc->budget.pacer.room_after_cycle = (double)budget_old_room(gc);
}

void cycle_abandon(collector *gc)
{
    candidates_drop(&gc->candidates);
    enter_phase(gc, PHASE_IDLE, 0);
}
