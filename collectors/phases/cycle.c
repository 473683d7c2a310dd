#include "collectors/phases/cycle.h"

#include "barriers/split_store.h"
#include "collectors/parts/embedder_marking.h"
#include "collectors/parts/weak.h"
#include "collectors/phases/collection_set.h"
#include "collectors/phases/embedding.h"
#include "collectors/phases/gc_log.h"
#include "collectors/phases/limits.h"
#include "collectors/phases/plain_mode.h"
#include "collectors/phases/stall.h"
#include "support/log/log.h"

#include <inttypes.h>

typedef bool concurrent_step(collector *gc, uint64_t deadline);
typedef void ending_step(collector *gc);

static concurrent_step concurrent_mark, concurrent_clear_and_sweep, concurrent_rebuild_remembered_sets;
static ending_step pause_initial_mark, pause_remark, pause_cleanup, concurrent_begin_mixing;

/* A cycle, in order: what each phase does in slices, and what ends it. Under G1 a young pause does the initial mark.
 * Mixing lasts until young pauses have evacuated the candidates; without any, the cycle ends with the sweep. */
static const struct {
    concurrent_step *work;
    ending_step *end;
} phases[] = {
    [PHASE_IDLE] = {NULL, pause_initial_mark},
    [PHASE_MARKING] = {concurrent_mark, pause_remark},
    [PHASE_SWEEPING] = {concurrent_clear_and_sweep, pause_cleanup},
    [PHASE_REBUILDING] = {concurrent_rebuild_remembered_sets, concurrent_begin_mixing},
    [PHASE_MIXING] = {NULL, NULL},
};

/* Eden counts for what its next pause will promote, so that the pace is even between pauses. */
static double expected_inflow(const collector *gc)
{
    return (double)collector_inflow(gc) +
           load_relaxed(gc->limits.promotion_share) * (double)load_relaxed(gc->young.eden_bytes);
}

/* release: a slice that finds the phase also finds its work set up. */
static void enter_phase(collector *gc, cycle_phase phase, size_t runway)
{
    store_relaxed(gc->cycle.inflow_before, (size_t)expected_inflow(gc));
    store_relaxed(gc->cycle.runway, runway);
    atomic_store_explicit(&gc->cycle.phase, phase, memory_order_release);
}

static void open_title(collector *gc, log_title title)
{
    gc_log_concurrent_start(gc, title);
    gc->cycle.phase_began = os_now();
}

static void close_title(const collector *gc, log_title title)
{
    gc_log_concurrent_end(gc, title, os_now() - gc->cycle.phase_began);
}

/* For the pages and objects that a remark finds, after the roots. */
static uint64_t remark_budget(const collector *gc)
{
    uint64_t target = load_relaxed(gc->limits.target);
    return heap_has_plain(&gc->heap) ? (target ? target : SECOND) / 5 * 2 : target / 2;
}

void cycle_prepare(collector *gc, young_reason reason)
{
    ASSERT_IN(WORLD_LOCKED);
    bool is_routine = reason == YOUNG_EDEN_FULL || reason == YOUNG_OLD_GROWING || reason == YOUNG_PLAIN_GROWING;
    if (collector_phase(gc) != PHASE_IDLE || !gc->heap.plain.marks_stick ||
        (is_routine && !gc->cycle.needs_major && preclean_has_tracked_since_marking(&gc->marker.precleaner)))
        return;
    sweep_begin_clearing(&gc->sweeper);
    sweep_until(&gc->sweeper, OS_FOREVER);
}

void cycle_begin(collector *gc)
{
    ASSERT_IN(WORLD_STOPPED);
    cycle *cycle = &gc->cycle;
    heap_sample now = limits_sample(gc);
    add_relaxed(cycle->started, 1);
    cycle->id = gc->next_id++;
    cycle->began = now.now;
    cycle->stalls_before = stall_count_for_cycles(gc);
    cycle->stall_time_before = stall_time_for_cycles(gc);
    store_relaxed(cycle->mark_time, 0);
    store_relaxed(cycle->backlog, 0);
    cycle->is_minor = gc->heap.plain.marks_stick;
    cycle->needs_major = false;
    store_relaxed(cycle->expected_work,
                  (size_t)pacer_expected_work(&gc->ergonomics.pacer, (double)now.tenured_bytes, cycle->is_minor));
    preclean_begin(&gc->marker.precleaner, remark_budget(gc));
    /* A heap that can grow need not hurry. The last pause before the end promotes all at once, so it is left out. */
    size_t capacity = gc->ergonomics.limits.capacity, room = ergonomics_old_room(&gc->ergonomics, &now);
    size_t growth = less_or_zero(ergonomics_soft_limit(&gc->ergonomics), capacity);
    /* A minor cycle may free nothing, so it leaves room for a major one. */
    enter_phase(gc, PHASE_MARKING,
                cycle->is_minor ? (room + MIN(growth, capacity / 8)) / 2 : (room + MIN(growth, capacity / 4)) / 10 * 8);
    limits_renew(gc);
}

void cycle_announce(collector *gc)
{
    gc_log_concurrent_start(gc, gc->plan.cycle);
    open_title(gc, gc->plan.marking);
    event_count_signal(&gc->concurrent_threads.work, INT_MAX);
}

static void pause_initial_mark(collector *gc)
{
    pause_record record;
    if (!pause_begin(gc, &record, "InitialMark"))
        return;
    roots_retire_tlabs(&gc->parts);
    mark_begin(&gc->marker);
    mark_grey_roots_and_young(&gc->marker, true);
    split_store_cover(&gc->barrier, &gc->world.threads, &gc->direct, true);
    cycle_begin(gc);
    pause_verify(gc, &record, AT_MARK_START);
    pause_end(gc, &record);
    gc_log_cycle_pause(gc, &record, LULL_EVENT_INITIAL_MARK);
    cycle_announce(gc);
}

static bool concurrent_mark(collector *gc, uint64_t deadline)
{
    return embedding_has_chore(gc) ? embedding_do_chores(gc, deadline)
                                   : mark_until(&gc->marker, deadline, &gc->world.stops);
}

bool cycle_prepare_remark(collector *gc)
{
    precleaner *rounds = &gc->marker.precleaner;
    if (rounds->rounds)
        log_line(LOG_GC_LULL, LOG_DEBUG, "GC(%" PRIu64 ") Preclean round %u: %zu written pages, marking %.3fms so far",
                 gc->cycle.id, rounds->rounds, load_relaxed(rounds->written),
                 (double)load_relaxed(gc->cycle.mark_time) / MILLISECOND);
    return !embedding_begin_sifting(gc) && !preclean_advance(rounds, remark_budget(gc)) &&
           !ephemerons_advance(&gc->marker.ephemerons) && !embedding_defers_remark(gc);
}

/* False if work is left. */
static bool finish_marking(collector *gc)
{
    if (!heap_has_plain(&gc->heap)) {
        mutator *thread;
        FOR_EACH_STRIPED (thread, &gc->world.threads.awake, stripe_link)
            barrier_flush(&gc->barrier, thread);
        mark_until(&gc->marker, os_now() + remark_budget(gc), NULL);
        return !mark_has_work(&gc->marker);
    }
    roots_retire_tlabs(&gc->parts);
    size_t traced = 0;
    bool has_new_roots = embedder_begin_remark(&gc->marker, &traced);
    mark_rescan_until(&gc->marker, remark_budget(gc), gc->plan.young_workers);
    bool finished = embedder_finish_marking(&gc->marker, &traced, os_now() + remark_budget(gc) / 2);
    if (!finished)
        preclean_resume(&gc->marker.precleaner, has_new_roots);
    return finished;
}

/* Gives up, and lets marking go on, if finishing would take too long. */
static void pause_remark(collector *gc)
{
    pause_record record;
    SCHEDULE_POINT(BEFORE_REMARK);
    if (!pause_begin(gc, &record, "Remark"))
        return;
    bool finished = finish_marking(gc);
    if (finished) {
        pause_verify(gc, &record, AT_MARK_END);
        mark_end(&gc->marker);
        embedder_end_marking(gc->parts.embedder);
        gc->heap.plain.marks_stick =
            preclean_has_tracked_since_marking(&gc->marker.precleaner) && ergonomics_may_try_minor(&gc->ergonomics);
        preclean_end(&gc->marker.precleaner);
        sweep_begin(&gc->sweeper, &gc->heap);
        gc->cycle.old_bytes_before = heap_tenured_bytes(&gc->heap);
        /* Holes must be found well before promotion needs them. */
        enter_phase(gc, PHASE_SWEEPING, MIN(gc->cycle.old_bytes_before / 64, heap_free_bytes(&gc->heap) / 4));
    }
    pause_end(gc, &record);
    if (finished)
        gc_log_concurrent_end(gc, gc->plan.marking, record.began - gc->cycle.phase_began);
    gc_log_cycle_pause(gc, &record, LULL_EVENT_REMARK);
    if (finished)
        open_title(gc, gc->plan.sweeping);
}

static bool concurrent_clear_and_sweep(collector *gc, uint64_t deadline)
{
    if (embedding_has_chore(gc))
        return embedding_do_chores(gc, deadline);
    if (weak_table_is_clearing(&gc->weak))
        return weak_clear_until(&gc->parts, deadline);
    /* Pages are unprotected first, while it is still known which regions they are in. */
    return preclean_some(&gc->marker.precleaner, NULL) || sweep_until(&gc->sweeper, deadline);
}

/* False if the sweeper must first clear the marks, because the next cycle is a major one. */
static bool learn_from_sweep(collector *gc)
{
    if (gc->sweeper.clears_marks)
        return true;
    heap_sample swept = limits_sample(gc);
    swept.phase = PHASE_IDLE;
    sweep_outcome outcome = {gc->cycle.is_minor, gc->heap.plain.marks_stick && !gc->cycle.needs_major,
                             load_relaxed(gc->sweeper.live_bytes), (double)load_relaxed(gc->cycle.mark_time),
                             (double)load_relaxed(gc->marker.work_done)};
    ergonomics_after_sweep(&gc->ergonomics, &swept, &outcome);
    if (gc->ergonomics.next_is_minor == gc->heap.plain.marks_stick)
        return true;
    sweep_begin_clearing(&gc->sweeper);
    event_count_signal(&gc->concurrent_threads.work, INT_MAX);
    return false;
}

/* Stops the world only if there are candidates: every thread's barrier must know them before their remembered sets are
 * built. */
static void pause_cleanup(collector *gc)
{
    if (!learn_from_sweep(gc))
        return;
    close_title(gc, gc->plan.sweeping);
    open_title(gc, gc->plan.resetting);
    gc->sweeps_since_compaction = 0;
    enter_phase(gc, PHASE_IDLE, 0);
    heap_sample swept = limits_sample(gc);
    limits_publish(gc);
    close_title(gc, gc->plan.resetting);
    plain_mode_after_cycle(gc);
    /* With nothing that can move, there is nothing to clean up. */
    bool mixes = gc->plan.mixes && !gc->cycle.is_minor && !load_relaxed(gc->typed_objects_stay) &&
                 !(heap_has_plain(&gc->heap) && !heap_typed_old_bytes(&gc->heap));
    if (mixes)
        collection_set_choose_candidates(gc);

    pause_record record;
    if (gc->candidates.count && pause_begin(gc, &record, "Cleanup")) {
        candidates_begin_rebuild(&gc->candidates);
        pause_end(gc, &record);
        gc_log_cycle_pause(gc, &record, LULL_EVENT_CLEANUP);
    } else {
        candidates_drop(&gc->candidates);
        candidates_release_sets(&gc->candidates);
    }
    if (gc->candidates.count)
        enter_phase(gc, PHASE_REBUILDING,
                    MIN(ergonomics_old_room(&gc->ergonomics, &swept), sample_copy_room(HEAP_SAMPLE(gc))) / 4);
    limits_renew(gc);
    add_relaxed(gc->counters.concurrent_cycles, 1);
    add_relaxed(gc->counters.minor_cycles, gc->cycle.is_minor);
    gc_log_cycle_swept(gc);
    if (!gc->candidates.count) {
        gc_log_cycle_end(gc);
        return;
    }
    open_title(gc, gc->plan.rebuilding);
    event_count_signal(&gc->concurrent_threads.work, INT_MAX);
}

static bool concurrent_rebuild_remembered_sets(collector *gc, uint64_t deadline)
{
    return candidates_rebuild_until(&gc->candidates, deadline);
}

static void concurrent_begin_mixing(collector *gc)
{
    close_title(gc, gc->plan.rebuilding);
    enter_phase(gc, PHASE_MIXING, 0);
    limits_renew(gc);
    gc_log_cycle_end(gc);
}

void cycle_end(collector *gc)
{
    ASSERT_IN(WORLD_STOPPED);
    candidates_drop(&gc->candidates);
    enter_phase(gc, PHASE_IDLE, 0);
}

bool cycle_work_until(collector *gc, cycle_phase phase, uint64_t deadline)
{
    return phases[phase].work && phases[phase].work(gc, deadline);
}

void cycle_advance(collector *gc)
{
    ASSERT_IN(collector_phase(gc) == PHASE_IDLE ? WORLD_LOCKED : GATE_CLOSED);
    phases[collector_phase(gc)].end(gc);
}

bool cycle_has_work(const collector *gc)
{
    cycle_phase phase = collector_phase(gc);
    if (embedding_has_chore(gc))
        return true;
    if (phase == PHASE_SWEEPING)
        return weak_table_is_clearing(&gc->weak) || !region_walk_is_over(&gc->sweeper.walk);
    return phase == PHASE_MARKING ? mark_has_work(&gc->marker)
                                  : phase == PHASE_REBUILDING && candidates_rebuild_has_work(&gc->candidates);
}

bool cycle_is_behind(const collector *gc)
{
    const cycle *cycle = &gc->cycle;
    cycle_phase phase = collector_phase(gc);
    if (!phase_is_concurrent(phase))
        return false;
    if (load_relaxed(gc->marker.precleaner.pressure) || embedding_awaits_program(gc))
        return true;
    double progress = phase == PHASE_MARKING
                          ? pacer_mark_progress((double)load_relaxed(gc->marker.work_done),
                                                (double)load_relaxed(cycle->expected_work))
                          : region_walk_progress(phase == PHASE_SWEEPING ? &gc->sweeper.walk : &gc->candidates.walk);
    return pacer_is_behind(progress, expected_inflow(gc) - (double)load_relaxed(cycle->inflow_before),
                           (double)load_relaxed(cycle->runway));
}
