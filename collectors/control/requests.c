#include "collectors/control/requests.h"

#include "collectors/control/allocation_failure.h"
#include "collectors/control/concurrent.h"
#include "collectors/control/uncommit.h"
#include "collectors/phases/embedding.h"
#include "collectors/phases/full_pause.h"
#include "collectors/phases/gc_log.h"
#include "collectors/phases/stall.h"
#include "collectors/phases/young_pause.h"

#define WAIT_BEFORE_RETRY MILLISECOND /* for a thread that would not stop */

/* Ends when a cycle or a full pause that began after the call has swept. */
static void collect_concurrently(collector *gc, young_reason reason)
{
    world_lock(&gc->world);
    uint64_t wanted = load_relaxed(gc->cycle.started) + 1, full_pauses = load_relaxed(gc->counters.full_pauses);
    for (;; world_lock(&gc->world)) {
        uint64_t started = load_relaxed(gc->cycle.started);
        cycle_phase phase = collector_phase(gc);
        if (load_relaxed(gc->counters.full_pauses) != full_pauses || started > wanted || embedding_forbids_pause(gc) ||
            (started == wanted && (phase == PHASE_IDLE || phase_has_candidates(phase))))
            break;
        gc->cycle.needs_major |= started < wanted;
        pause_outcome outcome = phase_is_concurrent(collector_phase(gc)) ? PAUSE_DONE : pause_young(gc, reason, true);
        if (outcome == PAUSE_OUT_OF_ROOM && gc->plan.has_generations)
            outcome = pause_full(gc, (full_order){.cause = gc_log_cause(&gc->plan, reason)});
        uncommit_notice(gc);
        world_unlock(&gc->world);
        if (outcome == PAUSE_REFUSED)
            os_sleep(WAIT_BEFORE_RETRY);
        concurrent_drive(gc);
    }
    world_unlock(&gc->world);
}

static bool pause_once(collector *gc, young_reason reason, request_depth depth)
{
    world_let_lockers_run(&gc->world);
    world_lock(&gc->world);
    world_let_sleepers_run(&gc->world);
    pause_outcome outcome = PAUSE_REFUSED;
    if (depth == REQUEST_FULL)
        outcome = pause_full(gc, (full_order){.cause = gc_log_cause(&gc->plan, reason)});
    else if (depth == REQUEST_YOUNG || collector_phase(gc) == PHASE_IDLE)
        outcome = allocation_collect_young(gc, reason, NULL, depth == REQUEST_START);
    else if (gc->cycle.is_minor) /* the cycle under way does not serve in its place */
        gc->cycle.needs_major = true;
    uncommit_notice(gc);
    world_unlock(&gc->world);
    return outcome != PAUSE_REFUSED;
}

static void *run(const collection_request *order)
{
    collector *gc = order->gc;
    request_depth depth = order->depth == REQUEST_YOUNG || gc->plan.marks_concurrently ? order->depth : REQUEST_FULL;
    if (order->depth == REQUEST_YOUNG || order->depth == REQUEST_START)
        return pause_once(gc, order->reason, depth) ? gc : NULL;
    if (depth == REQUEST_CYCLE)
        collect_concurrently(gc, order->reason);
    else
        while (!pause_once(gc, order->reason, depth) && !embedding_forbids_pause(gc))
            os_sleep(WAIT_BEFORE_RETRY);
    return gc;
}

void *request_run(void *wanted)
{
    const collection_request *order = wanted;
    uint64_t began = stall_clock(order->gc);
    void *result = run(order);
    if (order->reason == YOUNG_DIRECT || order->reason == YOUNG_CLEANERS) /* the program has not asked for these */
        stall_end(order->gc, STALL_CLEANERS, began);
    return result;
}

void *request_explicit_collection(void *context)
{
    collector *gc = context;
    if (gc->options.disable_explicit_gc)
        return NULL;
    size_t tenured_before = heap_tenured_bytes(&gc->heap);
    request_run(
        &(collection_request){gc, YOUNG_EXPLICIT, gc->options.explicit_gc_concurrent ? REQUEST_CYCLE : REQUEST_FULL});
    world_lock(&gc->world);
    uncommit_after_request(gc, tenured_before);
    world_unlock(&gc->world);
    return gc;
}
