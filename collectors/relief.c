/* What a thread does when it cannot go on: the steps from a young pause to out of memory. */
#include "collectors/allocation.h"
#include "collectors/budget.h"
#include "collectors/cycle.h"
#include "collectors/demand.h"

#define STALL_BEFORE_RETRY MILLISECOND

/* Takes the world's lock, unless somebody else renews the budget first. */
static bool lock_unless_relieved(collector *gc, uint64_t reliefs_seen)
{
    world_let_waiters_run(&gc->world);
    for (unsigned turns = 0; PEEK(gc->reliefs) == reliefs_seen; world_await(&gc->world, &turns)) {
        if (world_try_lock(&gc->world)) {
            if (PEEK(gc->reliefs) == reliefs_seen)
                return true;
            world_unlock(&gc->world);
        }
    }
    return false;
}

static bool cycle_is_due(const collector *gc, size_t coming_bytes)
{
    return heap_tenured_bytes(&gc->heap) + coming_bytes >= gc->budget.cycle_at;
}

static bool old_can_take(collector *gc, size_t young_bytes, size_t born_old_bytes)
{
    for (;;) {
        size_t room = budget_old_room(gc);
        if (room >= born_old_bytes && (!young_bytes || sizing_can_promote(room, young_bytes, gc->budget.promotion.value,
                                                                          gc->options.handle_promotion_failure)))
            return true;
        /* A concurrent collector would rather grow than stop. The others first find out what is alive. */
        size_t capacity = PEEK(gc->budget.capacity);
        if (!gc->plan.marks_concurrently || capacity == gc->heap.max_bytes)
            return false;
        budget_grow(gc, capacity / 8 * 9 + born_old_bytes);
        budget_renew(gc, false);
    }
}

static pause_outcome full_pause_for(collector *gc, const char *cause, bool may_only_sweep, request *waiting)
{
    pause_outcome outcome = pause_full(gc, cause, may_only_sweep, waiting);
    if (waiting)
        waiting->hopeless = outcome == PAUSE_OUT_OF_ROOM;
    return outcome;
}

static bool stress_wants_full_pause(const collector *gc)
{
    return gc->options.stress && collector_phase(gc) != PHASE_MIXING &&
           gc->stress_bytes > MAX(MIB, heap_tenured_bytes(&gc->heap)) * (gc->plan.marks_concurrently ? 2 : 1);
}

/* A young pause if the promotion guarantee allows one, and a full one if it does not or turns out wrong. */
static pause_outcome collect_young(collector *gc, young_reason reason, request *waiting, bool starts_cycle)
{
    if (stress_wants_full_pause(gc))
        return full_pause_for(gc, "StressGC", false, waiting);
    if (gc->plan.has_generations && !old_can_take(gc, young_used_bytes(&gc->young), 0))
        return full_pause_for(gc, gc->plan.guarantee_cause, true, waiting);
    size_t coming = waiting && reason == YOUNG_OLD_GROWING ? waiting->bytes : (size_t)gc->budget.promotion.value;
    pause_outcome outcome = pause_young(gc, reason, starts_cycle || cycle_is_due(gc, coming));
    if (outcome == PAUSE_OUT_OF_ROOM && gc->plan.has_generations)
        return full_pause_for(gc, gc->plan.full_cause, true, waiting);
    return outcome;
}

pause_outcome relief_collect_young(collector *gc, young_reason reason, bool starts_cycle)
{
    return collect_young(gc, reason, NULL, starts_cycle);
}

static pause_outcome attend_to_old(collector *gc, request *waiting)
{
    waiting->attended = true;
    if (gc->plan.has_generations && !old_can_take(gc, 0, waiting->bytes) &&
        /* An object that could never fit beside the young generation is no reason to give up on a cycle. */
        !(gc->plan.marks_concurrently && waiting->bytes > budget_old_capacity(gc) / 2))
        return full_pause_for(gc, gc->plan.full_cause, true, waiting);
    bool starts = collector_phase(gc) == PHASE_IDLE && cycle_is_due(gc, waiting->bytes);
    if (starts || collector_phase(gc) == PHASE_MIXING)
        return collect_young(gc, YOUNG_OLD_GROWING, waiting, false);
    budget_renew(gc, false);
    return PAUSE_DONE;
}

void relief_drive_cycle(collector *gc)
{
    uint64_t reliefs = PEEK(gc->reliefs);
    for (unsigned turns = 0; cycle_is_concurrent(gc) && PEEK(gc->reliefs) == reliefs;)
        if (world_is_stopping(&gc->world) || !cycle_work(gc))
            world_await(&gc->world, &turns);
}

static void stall(collector *gc)
{
    uint64_t began = os_now(), paused = PEEK(gc->figures.pauses.total);
    relief_drive_cycle(gc);
    uint64_t stalled = less_or_zero(os_now() - began, PEEK(gc->figures.pauses.total) - paused);
    pause_count_stall(gc, STALL_ALLOCATION, stalled);
    log_line(LOG_GC_LULL, LOG_INFO, "Allocation stall of thread \"%s\": %.3fms", mutator_current()->name,
             (double)stalled / MILLISECOND);
}

/* Sets `*stalls` if the next step is to help the cycle, which is done without the lock. */
static pause_outcome make_room(collector *gc, request *waiting, bool *stalls)
{
    bool is_large = request_is_large(waiting);
    young_reason reason = is_large ? YOUNG_OLD_GROWING : YOUNG_EDEN_FULL;
    if (!waiting->had_young_pause) {
        waiting->had_young_pause = true;
        /* With no budget, eden has no room for its survivors either. */
        return PEEK(gc->young.eden_bytes) && PEEK(gc->young.eden_budget) ? collect_young(gc, reason, waiting, false)
                                                                         : PAUSE_DONE;
    }
    if (gc->plan.mixes) {
        /* It waits for the cycle under way, and for one more that starts now and knows of its need. */
        uint64_t started = PEEK(gc->cycle.started);
        if (!waiting->last_cycle)
            waiting->last_cycle = started + 1;
        cycle_phase phase = collector_phase(gc);
        if (started + (phase == PHASE_IDLE) <= waiting->last_cycle) {
            if (phase <= PHASE_SWEEPING && started + (phase == PHASE_IDLE) == waiting->last_cycle) {
                POKE(gc->cycle.urgent, true);
                POKE(gc->cycle.large_bytes_wanted,
                     MAX(PEEK(gc->cycle.large_bytes_wanted), is_large ? waiting->bytes : 0));
            }
            *stalls = cycle_is_concurrent(gc);
            return *stalls ? PAUSE_DONE : pause_young(gc, reason, true);
        }
    }
    return full_pause_for(gc, gc->plan.full_cause, true, waiting);
}

/* While some thread will not stop, the others go on for as long as memory lasts. */
static void carry_on_without_pause(collector *gc)
{
    size_t step = 4 * gc->heap.region_bytes;
    POKE(gc->young.eden_budget, PEEK(gc->young.eden_bytes) + step);
    POKE(gc->barrier.log.limit, PEEK(gc->barrier.log.slots) + step / WORD);
    budget_grow(gc, collector_used_bytes(gc) + step);
}

void *relieve_allocation(void *wanted)
{
    request *waiting = wanted;
    collector *gc = waiting->gc;
    if (!lock_unless_relieved(gc, waiting->reliefs_seen)) {
        waiting->was_overtaken = waiting->outcome == EDEN_IS_FULL;
        waiting->has_led = false;
        return NULL;
    }
    bool stalls = false;
    pause_outcome outcome = waiting->outcome == EDEN_IS_FULL ? collect_young(gc, YOUNG_EDEN_FULL, waiting, false)
                            : waiting->outcome == OLD_NEEDS_ATTENTION ? attend_to_old(gc, waiting)
                                                                      : make_room(gc, waiting, &stalls);
    if (outcome == PAUSE_REFUSED)
        carry_on_without_pause(gc);
    waiting->has_led = waiting->outcome == EDEN_IS_FULL;
    world_unlock(&gc->world);
    if (stalls)
        stall(gc);
    else if (outcome == PAUSE_REFUSED && waiting->outcome == NO_ROOM)
        os_sleep(STALL_BEFORE_RETRY);
    return NULL;
}

void *relieve_remembered_log(void *context)
{
    collector *gc = context;
    if (!lock_unless_relieved(gc, PEEK(gc->reliefs)))
        return NULL;
    if (remembered_is_too_long(&gc->barrier.log) && collect_young(gc, YOUNG_EDEN_FULL, NULL, false) == PAUSE_REFUSED) {
        carry_on_without_pause(gc);
        /* Unlike eden, the log has no end that would make its writers wait. */
        if (PEEK(gc->barrier.log.slots) > gc->heap.max_bytes / WORD / 4) {
            POKE(gc->barrier.log.limit, 0);
            os_sleep(STALL_BEFORE_RETRY);
        }
    }
    world_unlock(&gc->world);
    return NULL;
}

void *assist_cycle(void *context)
{
    collector *gc = context;
    uint64_t spent = cycle_work(gc);
    if (spent) {
        pause_count_stall(gc, STALL_ASSIST, spent);
        log_line(LOG_GC_LULL, LOG_TRACE, "Assist of thread \"%s\": %.3fms", mutator_current()->name,
                 (double)spent / MILLISECOND);
    }
    return spent ? gc : NULL;
}
