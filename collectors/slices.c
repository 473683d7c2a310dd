/* Running a cycle's work in slices: the gate, the background threads, and the pace. See cycle.h for why it is safe.
 *
 * The background threads have normal priority and yield after each slice. At SCHED_IDLE one could be kept off the
 * processor for seconds while it holds work, and only a privileged process could raise it again. */
#include "collectors/cycle.h"
#include "collectors/parts/weak.h"
#include "support/schedule.h"

#include <limits.h>

#define SLICE (50 * MICROSECOND)
#define GATE_CLOSED ((uint32_t)1 << 31) /* the rest counts the slices inside */

/* acquire and release, here and below: the gate orders slices against whoever closes it, like a shared lock. */
bool cycle_enter_gate(collector *gc)
{
    cycle *cycle = &gc->cycle;
    uint32_t gate = PEEK(cycle->gate);
    while (!(gate & GATE_CLOSED))
        if (atomic_compare_exchange_weak_explicit(&cycle->gate, &gate, gate + 1, memory_order_acquire,
                                                  memory_order_relaxed))
            return true;
    return false;
}

void cycle_leave_gate(collector *gc)
{
    atomic_fetch_sub_explicit(&gc->cycle.gate, 1, memory_order_release);
}

bool cycle_close_gate(collector *gc)
{
    if (atomic_fetch_or_explicit(&gc->cycle.gate, GATE_CLOSED, memory_order_relaxed) & GATE_CLOSED)
        return false;
    for (unsigned turns = 0; atomic_load_explicit(&gc->cycle.gate, memory_order_acquire) != GATE_CLOSED;)
        os_spin(&turns);
    return true;
}

void cycle_open_gate(collector *gc)
{
    atomic_store_explicit(&gc->cycle.gate, 0, memory_order_release);
}

/* Never waits: the slice that is still inside will try again when it ends. */
static void try_to_advance(collector *gc, cycle_phase phase)
{
    if (PEEK(gc->cycle.gate) || !world_try_lock(&gc->world))
        return;
    SCHEDULE_POINT(CLOSING_GATE);
    uint32_t empty = 0;
    if (atomic_compare_exchange_strong_explicit(&gc->cycle.gate, &empty, GATE_CLOSED, memory_order_acquire,
                                                memory_order_relaxed)) {
        if (collector_phase(gc) == phase && !cycle_has_work(gc))
            cycle_advance(gc);
        cycle_open_gate(gc);
    }
    world_unlock(&gc->world);
}

uint64_t cycle_work(collector *gc)
{
    cycle *cycle = &gc->cycle;
    if (!cycle_enter_gate(gc))
        return 0;
    uint64_t began = os_now();
    bool worked = false;
    /* acquire: pairs with enter_phase, for a cycle that starts while the gate is open. */
    cycle_phase phase = (cycle_phase)atomic_load_explicit(&cycle->phase, memory_order_acquire);
    if (phase == PHASE_MARKING)
        worked = mark_for_a_while(&gc->marker, began + SLICE, &gc->world.stops);
    else if (phase == PHASE_SWEEPING && weak_table_is_clearing(&gc->weak))
        worked = weak_clear_for_a_while(&gc->parts, began + SLICE);
    else if (phase == PHASE_SWEEPING)
        worked = sweep_for_a_while(&gc->sweeper, began + SLICE);
    else if (phase == PHASE_REBUILDING)
        worked = candidates_rebuild_for_a_while(&gc->candidates, began + SLICE);
    uint64_t spent = worked ? os_now() - began + 1 : 0;
    bool is_over = phase >= PHASE_MARKING && phase <= PHASE_REBUILDING && !cycle_has_work(gc);
    if (phase == PHASE_MARKING) {
        COUNT_UP(cycle->mark_time, MIN(spent, 2 * SLICE)); /* more is time without the processor */
        POKE(cycle->backlog, is_over ? 0 : less_or_zero(PEEK(cycle->backlog), 2));
    }
    SCHEDULE_POINT(SLICE_ENDING);
    cycle_leave_gate(gc);
    if (is_over)
        try_to_advance(gc, phase);
    return spent;
}

bool cycle_is_behind(const collector *gc)
{
    const cycle *cycle = &gc->cycle;
    double progress;
    switch (collector_phase(gc)) {
    case PHASE_MARKING:
        progress = pacer_mark_progress((double)PEEK(gc->marker.work_done), (double)PEEK(cycle->expected_work));
        break;
    case PHASE_SWEEPING:
        progress = region_walk_progress(&gc->sweeper.walk);
        break;
    case PHASE_REBUILDING:
        progress = region_walk_progress(&gc->candidates.walk);
        break;
    default:
        return false;
    }
    /* Eden counts for what its next pause will promote, so that the pace is even between pauses. */
    double consumed = (double)collector_inflow(gc) - (double)PEEK(cycle->inflow_before) +
                      PEEK(gc->budget.promotion_share) * (double)PEEK(gc->young.eden_bytes);
    return pacer_is_behind(progress, consumed, (double)PEEK(cycle->runway));
}

static void *run_background(void *context)
{
    collector *gc = context;
    for (;;) {
        /* acquire: a thread that sees a call also sees the phase, or that it must quit. */
        uint32_t calls = atomic_load_explicit(&gc->cycle.calls, memory_order_acquire);
        if (PEEK(gc->cycle.quitting))
            return NULL;
        if (!cycle_is_concurrent(gc))
            os_wait(&gc->cycle.calls, calls, OS_FOREVER);
        else if (world_is_stopping(&gc->world))
            world_sleep_through_stop(&gc->world);
        else if (cycle_work(gc))
            os_yield();
        else
            os_wait(&gc->cycle.calls, calls, 4 * SLICE);
    }
}

void cycle_call_threads(collector *gc)
{
    atomic_fetch_add_explicit(&gc->cycle.calls, 1, memory_order_release); /* release: pairs with run_background */
    os_wake(&gc->cycle.calls, INT_MAX);
}

bool cycle_start_threads(collector *gc)
{
    cycle *cycle = &gc->cycle;
    for (; cycle->thread_count < gc->options.concurrent_threads; cycle->thread_count++)
        if (!os_thread_start(&cycle->threads[cycle->thread_count], "lull-concurrent", run_background, gc))
            return false;
    return true;
}

void cycle_stop_threads(collector *gc)
{
    POKE(gc->cycle.quitting, true);
    cycle_call_threads(gc);
    while (gc->cycle.thread_count)
        os_thread_join(gc->cycle.threads[--gc->cycle.thread_count]);
}
