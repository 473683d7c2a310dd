#include "collectors/demand.h"

#include "collectors/cycle.h"
#include "collectors/report.h"

#define WAIT_BEFORE_RETRY MILLISECOND /* for a thread that would not stop */

/* Ends when a cycle or a full pause that began after the call has swept. */
static void collect_concurrently(collector *gc, young_reason reason)
{
    world_lock(&gc->world);
    uint64_t wanted = PEEK(gc->cycle.started) + 1, full_pauses = PEEK(gc->figures.full_pauses);
    for (;; world_lock(&gc->world)) {
        uint64_t started = PEEK(gc->cycle.started);
        cycle_phase phase = collector_phase(gc);
        if (PEEK(gc->figures.full_pauses) != full_pauses || started > wanted ||
            (started == wanted && phase != PHASE_MARKING && phase != PHASE_SWEEPING))
            break;
        pause_outcome outcome = cycle_is_concurrent(gc) ? PAUSE_DONE : pause_young(gc, reason, true);
        if (outcome == PAUSE_OUT_OF_ROOM && gc->plan.has_generations)
            outcome = pause_full(gc, report_cause(&gc->plan, reason), false, NULL);
        world_unlock(&gc->world);
        if (outcome == PAUSE_REFUSED)
            os_sleep(WAIT_BEFORE_RETRY);
        relief_drive_cycle(gc);
    }
    world_unlock(&gc->world);
}

static bool pause_once(collector *gc, young_reason reason, demand_depth depth)
{
    world_let_waiters_run(&gc->world);
    world_lock(&gc->world);
    pause_outcome outcome = PAUSE_REFUSED;
    if (depth == DEMAND_FULL)
        outcome = pause_full(gc, report_cause(&gc->plan, reason), false, NULL);
    else if (depth == DEMAND_YOUNG || collector_phase(gc) == PHASE_IDLE)
        outcome = relief_collect_young(gc, reason, depth == DEMAND_START);
    world_unlock(&gc->world);
    return outcome != PAUSE_REFUSED;
}

void *meet_demand(void *wanted)
{
    const demand *order = wanted;
    collector *gc = order->gc;
    demand_depth depth = order->depth == DEMAND_YOUNG || gc->plan.marks_concurrently ? order->depth : DEMAND_FULL;
    if (order->depth <= DEMAND_START)
        return pause_once(gc, order->reason, depth) ? gc : NULL;
    if (depth == DEMAND_CYCLE)
        collect_concurrently(gc, order->reason);
    else
        while (!pause_once(gc, order->reason, depth))
            os_sleep(WAIT_BEFORE_RETRY);
    return gc;
}

void *collect_explicitly(void *context)
{
    collector *gc = context;
    if (gc->options.disable_explicit_gc)
        return NULL;
    size_t tenured_before = heap_tenured_bytes(&gc->heap);
    meet_demand(&(demand){gc, YOUNG_EXPLICIT, gc->options.explicit_gc_concurrent ? DEMAND_CYCLE : DEMAND_FULL});
    world_lock(&gc->world);
    keeper_note_request(gc, tenured_before);
    world_unlock(&gc->world);
    return gc;
}

void *await_clearing(void *context)
{
    collector *gc = context;
    for (unsigned turns = 0; weak_table_is_clearing(&gc->weak);)
        if (world_is_stopping(&gc->world) || !cycle_work(gc))
            world_await(&gc->world, &turns);
    return NULL;
}
