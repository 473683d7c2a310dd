#include "collectors/control/allocation_failure.h"

#include "collectors/control/concurrent.h"
#include "collectors/control/uncommit.h"
#include "collectors/phases/embedding.h"
#include "collectors/phases/full_pause.h"
#include "collectors/phases/limits.h"
#include "collectors/phases/stall.h"
#include "collectors/phases/young_pause.h"
#include "safepoint/thread_name.h"
#include "support/log/log.h"

#define STALL_BEFORE_RETRY MILLISECOND

enum { MOST_LOST_RACES = 8 };

/* Takes the world's lock, unless somebody else renews the limits first. */
static bool lock_unless_renewed(collector *gc, uint64_t epoch_seen)
{
    world_let_lockers_run(&gc->world);
    for (unsigned turns = 0; load_relaxed(gc->limits.epoch) == epoch_seen; world_await(&gc->world, &turns)) {
        if (world_try_lock(&gc->world)) {
            if (load_relaxed(gc->limits.epoch) == epoch_seen) {
                world_let_sleepers_run(&gc->world);
                return true;
            }
            world_unlock(&gc->world);
        }
    }
    return false;
}

static bool cycle_is_due(const collector *gc, size_t coming_bytes)
{
    return collector_lasting_bytes(gc) + coming_bytes >= gc->ergonomics.limits.cycle_start_bytes;
}

static bool old_can_take(collector *gc, size_t young_bytes, size_t born_old_bytes)
{
    size_t capacity = gc->ergonomics.limits.capacity;
    bool can = ergonomics_secure_promotion(&gc->ergonomics, HEAP_SAMPLE(gc), young_bytes, born_old_bytes);
    if (gc->ergonomics.limits.capacity != capacity)
        limits_publish(gc);
    return can;
}

static bool serve(void *context, bool is_last_try)
{
    allocation *waiting = context;
    const heap *heap = &waiting->gc->heap;
    waiting->is_last_try = is_last_try;
    /* Only what counts on the room between pins can have taken the heap past its limit. */
    return heap_tenured_bytes(heap) <= heap->max_bytes && allocation_try(waiting->gc, waiting, true) == ALLOCATED;
}

static pause_outcome full_pause_for(collector *gc, const char *cause, bool may_only_sweep, allocation *waiting)
{
    pause_outcome outcome = pause_full(gc, (full_order){cause, may_only_sweep, waiting ? serve : NULL, waiting});
    if (waiting) {
        waiting->is_out_of_memory = outcome == PAUSE_OUT_OF_ROOM;
        waiting->overhead_exceeded = outcome == PAUSE_OVERHEAD_EXCEEDED;
    }
    return outcome;
}

static bool stress_wants_full_pause(const collector *gc)
{
    return gc->options.stress && collector_phase(gc) != PHASE_MIXING &&
           gc->ergonomics.stress_bytes >
               MAX(MIB, heap_tenured_bytes(&gc->heap)) * (gc->plan.marks_concurrently ? 2 : 1);
}

/* A young pause if the promotion guarantee allows one, and a full one if it does not or turns out wrong. */
pause_outcome allocation_collect_young(collector *gc, young_reason reason, allocation *waiting, bool starts_cycle)
{
    if (stress_wants_full_pause(gc))
        return full_pause_for(gc, "StressGC", false, waiting);
    if (gc->plan.has_generations && !old_can_take(gc, young_used_bytes(&gc->young), 0))
        return full_pause_for(gc, gc->plan.guarantee_cause, true, waiting);
    bool is_born_old = reason == YOUNG_OLD_GROWING || reason == YOUNG_PLAIN_GROWING;
    size_t coming = waiting && is_born_old ? waiting->bytes : (size_t)gc->ergonomics.promotion.value;
    pause_outcome outcome = pause_young(gc, reason, starts_cycle || cycle_is_due(gc, coming));
    if (outcome == PAUSE_OUT_OF_ROOM && gc->plan.has_generations)
        return full_pause_for(gc, gc->plan.full_cause, true, waiting);
    return outcome;
}

static young_reason reason_for(const allocation *waiting, bool is_born_old)
{
    return waiting->space == SPACE_PLAIN ? YOUNG_PLAIN_GROWING : is_born_old ? YOUNG_OLD_GROWING : YOUNG_EDEN_FULL;
}

static pause_outcome attend_to_old(collector *gc, allocation *waiting)
{
    waiting->attended = true;
    if (gc->plan.has_generations && !old_can_take(gc, 0, waiting->bytes) &&
        /* An object that could never fit beside the young generation is no reason to give up on a cycle. */
        !(gc->plan.marks_concurrently && waiting->bytes > ergonomics_old_capacity(&gc->ergonomics) / 2))
        return full_pause_for(gc, gc->plan.full_cause, true, waiting);
    bool starts = collector_phase(gc) == PHASE_IDLE && cycle_is_due(gc, waiting->bytes);
    if (starts || collector_phase(gc) == PHASE_MIXING)
        return allocation_collect_young(gc, reason_for(waiting, true), waiting, false);
    limits_renew(gc);
    return PAUSE_DONE;
}

static void stall(collector *gc)
{
    uint64_t began = stall_clock(gc);
    concurrent_drive(gc);
    uint64_t stalled = less_or_zero(stall_clock(gc), began);
    pause_count_stall(gc, STALL_ALLOCATION, stalled);
    if (log_enabled(LOG_GC_LULL, LOG_INFO))
        log_line(LOG_GC_LULL, LOG_INFO, "Allocation stall of thread \"%s\": %.3fms",
                 thread_name_own(mutator_current()).text, (double)stalled / MILLISECOND);
}

/* Whether the cycles that it waited for did make room, which other threads took before it had a processor. A large
 * allocation keeps its place in a queue instead. */
static bool has_lost_race(collector *gc, allocation *waiting)
{
    return !allocation_is_large(waiting) && collector_inflow(gc) - waiting->inflow_seen > gc->heap.max_bytes / 16 &&
           waiting->lost_races++ < MOST_LOST_RACES;
}

/* Sets `*stalls` if the next step is to help the cycle, which is done without the lock. */
static pause_outcome make_room(collector *gc, allocation *waiting, bool *stalls)
{
    bool is_large = allocation_is_large(waiting);
    young_reason reason = reason_for(waiting, is_large);
    if (waiting->had_young_pause && embedding_forbids_pause(gc)) {
        waiting->is_out_of_memory = true;
        return PAUSE_DONE;
    }
    if (!waiting->had_young_pause) {
        waiting->had_young_pause = true;
        /* With no budget, eden has no room for its survivors either. */
        return (load_relaxed(gc->young.eden_bytes) && load_relaxed(gc->limits.eden_budget)) ||
                       young_large_exist(&gc->heap)
                   ? allocation_collect_young(gc, reason, waiting, false)
                   : PAUSE_DONE;
    }
    if (gc->plan.mixes) {
        /* It waits for the cycle under way, and for one more that starts now and knows of its need. */
        uint64_t started = load_relaxed(gc->cycle.started);
        cycle_phase phase = collector_phase(gc);
        if (!waiting->last_cycle ||
            (started + (phase == PHASE_IDLE) > waiting->last_cycle && has_lost_race(gc, waiting))) {
            waiting->last_cycle = started + 1;
            waiting->inflow_seen = collector_inflow(gc);
        }
        /* Another thread may have started that one as a minor cycle. */
        if (started == waiting->last_cycle && gc->cycle.is_minor) {
            waiting->last_cycle++;
            gc->cycle.needs_major = true;
        }
        if (started + (phase == PHASE_IDLE) <= waiting->last_cycle || phase_has_candidates(phase)) {
            if (!phase_has_candidates(phase) && started + (phase == PHASE_IDLE) == waiting->last_cycle) {
                store_relaxed(gc->cycle.urgent, true);
                gc->cycle.needs_major |= started < waiting->last_cycle;
                store_relaxed(gc->cycle.large_bytes_wanted,
                              MAX(load_relaxed(gc->cycle.large_bytes_wanted), is_large ? waiting->bytes : 0));
            }
            if (is_large && !waiting->turn)
                waiting->turn = add_relaxed(gc->cycle.queued_bytes, waiting->bytes) + waiting->bytes;
            *stalls = phase_is_concurrent(collector_phase(gc));
            return *stalls ? PAUSE_DONE : pause_young(gc, reason, true);
        }
    }
    return full_pause_for(gc, gc->plan.full_cause, true, waiting);
}

static void unlock_after(collector *gc, pause_outcome outcome)
{
    if (outcome == PAUSE_REFUSED) {
        ergonomics_after_refused_stop(&gc->ergonomics, HEAP_SAMPLE(gc));
        limits_publish(gc);
    }
    uncommit_notice(gc);
    world_unlock(&gc->world);
}

/* Returns whether the next step is to help the cycle. */
static bool lead_or_follow(collector *gc, allocation *waiting)
{
    if (!lock_unless_renewed(gc, waiting->epoch_seen)) {
        waiting->claim = waiting->outcome == EDEN_IS_FULL ? CLAIM_TLAB : CLAIM_NOTHING;
        return false;
    }
    bool stalls = false;
    pause_outcome outcome = waiting->outcome == EDEN_IS_FULL
                                ? allocation_collect_young(gc, YOUNG_EDEN_FULL, waiting, false)
                            : waiting->outcome == OLD_NEEDS_ATTENTION ? attend_to_old(gc, waiting)
                                                                      : make_room(gc, waiting, &stalls);
    waiting->claim = waiting->outcome == EDEN_IS_FULL ? CLAIM_LONG_TLAB : CLAIM_NOTHING;
    unlock_after(gc, outcome);
    if (outcome == PAUSE_REFUSED && waiting->outcome == NO_ROOM)
        os_sleep(STALL_BEFORE_RETRY);
    return stalls;
}

void *allocation_make_room(void *wanted)
{
    collector *gc = ((allocation *)wanted)->gc;
    uint64_t began = stall_clock(gc);
    bool stalls = lead_or_follow(gc, wanted);
    stall_end(gc, STALL_AROUND_PAUSE, began);
    if (stalls)
        stall(gc);
    return NULL;
}

void *allocation_shorten_log(void *context)
{
    collector *gc = context;
    uint64_t began = stall_clock(gc);
    if (lock_unless_renewed(gc, load_relaxed(gc->limits.epoch))) {
        bool is_due = remembered_is_too_long(&gc->barrier.log);
        pause_outcome outcome = is_due ? allocation_collect_young(gc, YOUNG_EDEN_FULL, NULL, false) : PAUSE_DONE;
        unlock_after(gc, outcome);
        if (outcome == PAUSE_REFUSED && remembered_is_too_long(&gc->barrier.log))
            os_sleep(STALL_BEFORE_RETRY);
    }
    stall_end(gc, STALL_AROUND_PAUSE, began);
    return NULL;
}
