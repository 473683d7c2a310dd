#include "collectors/phases/gc_log.h"

#include "collectors/phases/stall.h"
#include "collectors/telemetry/time_spent.h"
#include "support/log/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A line under a collection's number. Nothing is formatted unless it is wanted. */
#define GC_LINE_AT(when, tags, level, id, format, ...)                                              \
    (log_enabled(tags, level)                                                                       \
         ? log_line_at(when, tags, level, "GC(%" PRIu64 ") " format, (uint64_t)(id), ##__VA_ARGS__) \
         : (void)0)
#define GC_LINE(...) GC_LINE_AT(os_now(), __VA_ARGS__)

static double milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / MILLISECOND;
}

static double seconds_between(struct timeval from, struct timeval to)
{
    return (double)(to.tv_sec - from.tv_sec) + (double)(to.tv_usec - from.tv_usec) / 1e6;
}

/* GCViewer and GCToolkit know only regions of whole megabytes. */
static size_t counted_region_bytes(const collector *gc)
{
    return MAX(gc->heap.region_bytes, MIB);
}

void gc_log_start(const collector *gc)
{
    const heap *heap = &gc->heap;
    log_header(LOG_GC, "Using %s", gc->plan.name);
    bool whole = heap->region_bytes >= MIB;
    log_header(LOG_GC_INIT, "Heap Region Size: %zu%c", heap->region_bytes / (whole ? MIB : KIB), whole ? 'M' : 'K');
    log_header(LOG_GC_INIT, "Heap Initial Capacity: %zuM", gc->ergonomics.limits.capacity / MIB);
    log_header(LOG_GC_INIT, "Heap Max Capacity: %zuM", heap->max_bytes / MIB);
    log_header(LOG_GC_INIT, "Parallel Workers: %u", gc->workers.count);
    if (gc->plan.marks_concurrently)
        log_header(LOG_GC_INIT, "Concurrent Workers: %u", gc->concurrent_threads.count);
    if (gc->machine.binds)
        log_header(LOG_GC_INIT, "NUMA Nodes: %u", gc->machine.nodes);
    if (gc->plan.young_name)
        return;
    if (!whole)
        log_header(LOG_GC_INIT, "Regions are counted in units of 1M");
    log_header(LOG_GC_HEAP, "Heap region size: %zuM", counted_region_bytes(gc) / MIB);
}

typedef struct region_counts {
    size_t eden, survivor, old, large;
} region_counts;

/* Tools take these for sizes, so they count objects and not holes. The running sum is rounded, and not each space: what
 * only moves from one space to another then leaves the total as it was. */
static region_counts count_regions(const occupancy *bytes, size_t region)
{
    size_t large = round_up(bytes->large_bytes, region) / region, tenured = round_up(bytes->old_bytes, region) / region;
    size_t kept = round_up(bytes->old_bytes + bytes->survivor_bytes, region) / region;
    size_t all = round_up(bytes->old_bytes + bytes->young_bytes, region) / region;
    return (region_counts){all - kept, kept - tenured, less_or_zero(tenured, large), large};
}

static void log_spaces(const collector *gc, const pause_record *record)
{
    const occupancy *before = &record->before, *after = &record->after;
    const plan *plan = &gc->plan;
    size_t eden = gc->ergonomics.limits.eden_budget, survivors = gc->ergonomics.limits.survivor_capacity;
    if (plan->young_name) {
        GC_LINE(LOG_GC_HEAP, LOG_INFO, record->id, "%s: %zuK->%zuK(%zuK)", plan->young_name, before->young_bytes / KIB,
                after->young_bytes / KIB, (eden + survivors) / KIB);
        GC_LINE(LOG_GC_HEAP, LOG_INFO, record->id, "%s: %zuK->%zuK(%zuK)", plan->old_name, before->old_bytes / KIB,
                after->old_bytes / KIB, MAX(ergonomics_old_capacity(&gc->ergonomics), after->old_bytes) / KIB);
        return;
    }
    size_t region = counted_region_bytes(gc);
    region_counts from = count_regions(before, region), to = count_regions(after, region);
    GC_LINE(LOG_GC_HEAP, LOG_INFO, record->id, "Eden regions: %zu->%zu(%zu)", from.eden, to.eden,
            round_up(eden, region) / region);
    GC_LINE(LOG_GC_HEAP, LOG_INFO, record->id, "Survivor regions: %zu->%zu(%zu)", from.survivor, to.survivor,
            round_up(survivors, region) / region);
    GC_LINE(LOG_GC_HEAP, LOG_INFO, record->id, "Old regions: %zu->%zu", from.old, to.old);
    GC_LINE(LOG_GC_HEAP, LOG_INFO, record->id, "Humongous regions: %zu->%zu", from.large, to.large);
}

static void log_processor_time(uint64_t when, uint64_t id, const struct rusage *before, uint64_t duration)
{
    if (!log_enabled(LOG_GC_CPU, LOG_INFO))
        return;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    GC_LINE_AT(when, LOG_GC_CPU, LOG_INFO, id, "User=%.2fs Sys=%.2fs Real=%.2fs",
               seconds_between(before->ru_utime, usage.ru_utime), seconds_between(before->ru_stime, usage.ru_stime),
               (double)duration / SECOND);
}

static void log_opening(const pause_record *record, const char *title)
{
    GC_LINE_AT(record->began, LOG_GC_START, LOG_INFO, record->id, "%s", title);
}

static void log_cycle_length(const collector *gc)
{
    log_title title = gc->plan.cycle;
    if (title.text)
        GC_LINE(title.tags, LOG_INFO, gc->cycle.id, "%s %.3fms", title.text, milliseconds(os_now() - gc->cycle.began));
}

static void log_closing(const collector *gc, const pause_record *record, const char *title)
{
    GC_LINE(LOG_GC, LOG_INFO, record->id, "%s %zuM->%zuM(%zuM) %.3fms", title,
            (record->before.young_bytes + record->before.old_bytes) / MIB,
            (record->after.young_bytes + record->after.old_bytes) / MIB, gc->ergonomics.limits.capacity / MIB,
            milliseconds(record->duration));
    log_processor_time(os_now(), record->id, &record->usage_before, record->duration);
    log_line(LOG_SAFEPOINT, LOG_INFO,
             "Safepoint \"%s\", Time since last: %" PRIu64 " ns, Reaching safepoint: %" PRIu64
             " ns, Cleanup: 0 ns, At safepoint: %" PRIu64 " ns, Total: %" PRIu64 " ns",
             record->operation, record->time_since_last, record->time_to_stop, record->duration - record->time_to_stop,
             record->duration);
}

/* Counts and logs why a pause missed its target. What `spent` does not account for is put down to `rest`. */
static miss_cause log_miss(collector *gc, const pause_record *record, time_spent spent, miss_cause rest)
{
    spent.on[record->late_thread[0] ? MISS_LATE_THREAD : MISS_STOPPING] = record->time_to_stop;
    miss_cause cause = miss_largest_cause(&spent, record->duration, rest);
    add_relaxed(gc->counters.misses[cause], 1);
    char thread[sizeof record->late_thread + 3] = "";
    if (cause == MISS_LATE_THREAD)
        (void)snprintf(thread, sizeof thread, " \"%s\"", record->late_thread);
    GC_LINE(LOG_GC_LULL, LOG_INFO, record->id, "Missed the target of %.3fms by %.3fms: %s%s took %.3fms",
            milliseconds(record->target), milliseconds(record->duration - record->target), miss_names[cause], thread,
            milliseconds(spent.on[cause]));
    return cause;
}

static void publish_pause(collector *gc, const pause_record *record, lull_event_kind kind, const char *cause,
                          time_spent spent)
{
    lull_event event = {.kind = kind,
                        .name = event_names[kind],
                        .cause = cause,
                        .id = record->id,
                        .start_ns = record->began,
                        .duration_ns = record->duration,
                        .stopping_ns = record->time_to_stop,
                        .used_bytes_before = record->before.young_bytes + record->before.old_bytes,
                        .used_bytes_after = record->after.young_bytes + record->after.old_bytes,
                        .target_ns = record->target};
    if (pause_missed(record)) {
        bool marks = kind == LULL_EVENT_INITIAL_MARK || kind == LULL_EVENT_REMARK;
        miss_cause why = log_miss(gc, record, spent,
                                  kind == LULL_EVENT_FULL ? MISS_FULL
                                  : marks                 ? MISS_MARKING
                                                          : MISS_OTHER);
        event.missed_because = miss_names[why];
        if (why == MISS_LATE_THREAD)
            memcpy(event.late_thread, record->late_thread, sizeof event.late_thread);
    }
    events_publish(&gc->events, &event);
}

static void log_ages(const collector *gc, uint64_t id, const young_report *report)
{
    unsigned threshold = gc->ergonomics.limits.tenuring_threshold,
             maximum = (unsigned)gc->options.max_tenuring_threshold;
    GC_LINE(LOG_GC_AGE, LOG_DEBUG, id, "Desired survivor size %zu bytes, new threshold %u (max threshold %u)",
            gc->ergonomics.limits.survivor_capacity * gc->options.target_survivor_percent / 100, threshold, maximum);
    GC_LINE(LOG_GC_AGE, LOG_TRACE, id, "Age table with threshold %u (max threshold %u)", threshold, maximum);
    size_t total = 0;
    for (unsigned age = 1; age <= MAX_AGE; age++) {
        size_t bytes = report->result.tally.bytes_by_age[age];
        total += bytes;
        if (bytes)
            GC_LINE(LOG_GC_AGE, LOG_TRACE, id, "- age %3u: %10zu bytes, %10zu total", age, bytes, total);
    }
}

static void log_nodes(const collector *gc, uint64_t id)
{
    for (unsigned index = 0; gc->machine.binds && index < gc->machine.nodes; index++) {
        const heap_node *node = &gc->heap.nodes[index];
        GC_LINE(LOG_GC_LULL_NUMA, LOG_INFO, id,
                "Node %u: allocated %" PRIu64 "K, copied locally %" PRIu64 "K, copied remotely %" PRIu64
                "K, stolen locally %" PRIu64 ", stolen remotely %" PRIu64,
                gc->machine.system_index[index], load_relaxed(node->allocated_bytes) / KIB,
                load_relaxed(node->copied_local_bytes) / KIB, load_relaxed(node->copied_remote_bytes) / KIB,
                load_relaxed(node->stolen_local), load_relaxed(node->stolen_remote));
    }
}

static void log_decision(const collector *gc, uint64_t id, sizing_decision decision)
{
    if (!decision.reason)
        return;
    const char *verb = gc->options.young_bytes || decision.young_factor == 1 ? "Keep"
                       : decision.young_factor > 1                           ? "Grow"
                                                                             : "Shrink";
    GC_LINE(LOG_GC_LULL_ERGO, LOG_INFO, id, "%s the young generation (now %zuK), tenuring threshold at most %u: %s",
            verb, gc->ergonomics.limits.young_bytes / KIB, gc->ergonomics.threshold_limit, decision.reason);
}

const char *gc_log_cause(const plan *plan, young_reason reason)
{
    switch (reason) {
    case YOUNG_EXPLICIT:
        return "System.gc()";
    case YOUNG_OLD_GROWING:
        return plan->large_cause;
    case YOUNG_PLAIN_GROWING:
        return plan->mixes ? "G1 Plain Allocation" : "Plain Allocation";
    case YOUNG_DIRECT:
        return "Direct Memory";
    case YOUNG_CLEANERS:
        return "Cleaners";
    case YOUNG_PERIODIC:
        return plan->mixes ? "G1 Periodic Collection" : "Periodic Collection";
    default:
        return plan->young_cause;
    }
}

static void young_title(const collector *gc, const young_report *report, char *title, size_t size)
{
    const char *kind = !gc->plan.mixes                            ? ""
                       : report->order.starts_marking             ? "(Concurrent Start) "
                       : report->order.old_region_count           ? "(Mixed) "
                       : report->before.phase == PHASE_REBUILDING ? "(Prepare Mixed) "
                                                                  : "(Normal) ";
    (void)snprintf(title, size, "Pause Young %s(%s)", kind, gc_log_cause(&gc->plan, report->reason));
}

void gc_log_young(collector *gc, const pause_record *record, const young_report *report)
{
    const scavenge_result *result = &report->result;
    const scavenge_tally *tally = &result->tally;
    uint64_t id = record->id;
    char title[96];
    young_title(gc, report, title, sizeof title);
    log_opening(record, title);
    if (gc->plan.young_workers > 1 || gc->plan.mixes)
        GC_LINE(LOG_GC_TASK, LOG_INFO, id, "Using %u workers of %u for evacuation", report->result.workers_wanted,
                gc->plan.young_workers);
    log_ages(gc, id, report);
    if (tally->failed_objects && gc->plan.has_generations)
        log_line(LOG_GC_PROMOTION, LOG_INFO, "Promotion failed");
    else if (tally->failed_objects && log_enabled(LOG_GC_START, LOG_INFO))
        GC_LINE(LOG_GC, LOG_INFO, id, "To-space exhausted");
    else if (tally->failed_objects) /* without a start line, GCViewer would count it as a pause */
        GC_LINE(LOG_GC_LULL, LOG_INFO, id, "To-space exhausted");
    if (gc->plan.mixes) {
        uint64_t known = result->roots_time + result->copy_time + result->finish_time;
        GC_LINE(LOG_GC_PHASES, LOG_INFO, id, "  Pre Evacuate Collection Set: %.1fms", milliseconds(result->roots_time));
        GC_LINE(LOG_GC_PHASES, LOG_INFO, id, "  Evacuate Collection Set: %.1fms", milliseconds(result->copy_time));
        GC_LINE(LOG_GC_PHASES, LOG_INFO, id, "  Post Evacuate Collection Set: %.1fms",
                milliseconds(result->finish_time));
        GC_LINE(LOG_GC_PHASES, LOG_INFO, id, "  Other: %.1fms", milliseconds(record->duration - known));
    }
    log_spaces(gc, record);
    log_closing(gc, record, title);
    GC_LINE(LOG_GC_LULL, LOG_INFO, id,
            "Predicted %.3fms, actual %.3fms, target %.3fms, old regions %zu, young %zuK, copied %zuK in %zu objects, "
            "promoted %zuK%s, slots %zu, stack words %zu, stopping %.3fms, roots %.3fms, copying %.3fms, workers %u, "
            "allocated %" PRIu64 "K",
            report->predicted / MILLISECOND, milliseconds(record->duration),
            milliseconds(load_relaxed(gc->limits.target)), report->order.old_region_count,
            sample_young_bytes(&report->before) / KIB, (tally->young_bytes + tally->old_bytes) / KIB,
            tally->young_objects + tally->old_objects, tally->promoted_bytes / KIB,
            report->order.promotes_everything ? " without tracing" : "", tally->slots, tally->stack_words,
            milliseconds(record->time_to_stop), milliseconds(result->roots_time), milliseconds(result->copy_time),
            result->workers_used, registry_allocated_bytes(&gc->world.threads) / KIB);
    publish_pause(gc, record, report->order.old_region_count ? LULL_EVENT_MIXED : LULL_EVENT_YOUNG,
                  gc_log_cause(&gc->plan, report->reason),
                  miss_time_of_scavenge(result, &gc->ergonomics.planner.model));
    log_decision(gc, id, report->decision);
    log_nodes(gc, id);
}

static void note_old_garbage(collector *gc, size_t old_bytes_before)
{
    store_relaxed(gc->counters.old_garbage_bytes, less_or_zero(old_bytes_before, gc->ergonomics.live_bytes));
}

static void log_full_phases(const collector *gc, uint64_t id, const full_report *report)
{
    const char *const *names = gc->plan.full_phases;
    for (unsigned phase = 0; phase < (report->compacted ? COMPACT_PHASES : 1) && names[phase]; phase++) {
        uint64_t time = report->result.times[phase];
        if (phase + 1 < COMPACT_PHASES && !names[phase + 1])
            time += report->result.times[phase + 1];
        GC_LINE(LOG_GC_PHASES, LOG_INFO, id, "%s %.3fms", names[phase], milliseconds(time));
    }
}

void gc_log_full(collector *gc, const pause_record *record, const full_report *report)
{
    uint64_t id = record->id;
    char title[96];
    (void)snprintf(title, sizeof title, "Pause Full (%s)", report->cause);
    if (gc->plan.has_initial_mark && phase_is_concurrent(report->interrupted))
        gc_log_concurrent_end(gc, report->interrupted == PHASE_MARKING ? gc->plan.marking : gc->plan.sweeping,
                              record->began - gc->cycle.phase_began);
    log_opening(record, title);
    if (gc->plan.has_initial_mark && report->was_forced)
        GC_LINE(LOG_GC, LOG_DEBUG, id, "Concurrent mode failure");
    if (gc->plan.full_workers > 1 || gc->plan.mixes)
        GC_LINE(LOG_GC_TASK, LOG_INFO, id, "Using %u workers of %u for full compaction", gc->plan.full_workers,
                gc->plan.full_workers);
    log_full_phases(gc, id, report);
    log_spaces(gc, record);
    log_closing(gc, record, title);
    note_old_garbage(gc, record->before.old_bytes);
    publish_pause(gc, record, LULL_EVENT_FULL, report->cause, (time_spent){0});
    if (!report->compacted)
        GC_LINE(LOG_GC_LULL, LOG_INFO, id, "Swept without compacting");
    if (gc->plan.mixes && phase_is_concurrent(report->interrupted)) {
        GC_LINE(LOG_GC_MARKING, LOG_INFO, gc->cycle.id, "Concurrent Mark Abort");
        log_cycle_length(gc);
    }
}

void gc_log_cycle_pause(collector *gc, pause_record *record, lull_event_kind kind)
{
    static const char *const titles[] = {[LULL_EVENT_INITIAL_MARK] = "Pause Initial Mark",
                                         [LULL_EVENT_REMARK] = "Pause Remark",
                                         [LULL_EVENT_CLEANUP] = "Pause Cleanup"};
    record->id = gc->cycle.id;
    log_opening(record, titles[kind]);
    log_closing(gc, record, titles[kind]);
    publish_pause(gc, record, kind, "", (time_spent){0});
}

void gc_log_concurrent_start(collector *gc, log_title title)
{
    if (gc->plan.has_initial_mark) /* even without a log, which may be switched on during the phase */
        getrusage(RUSAGE_SELF, &gc->cycle.usage_before);
    if (title.text)
        GC_LINE(title.tags, LOG_INFO, gc->cycle.id, "%s", title.text);
    if (title.text == gc->plan.marking.text)
        GC_LINE(LOG_GC_TASK, LOG_INFO, gc->cycle.id, "Using %u workers of %" PRIu64 " for marking",
                gc->concurrent_threads.count, gc->options.concurrent_threads);
}

void gc_log_concurrent_end(const collector *gc, log_title title, uint64_t duration)
{
    if (!title.text)
        return;
    uint64_t ended = gc->cycle.phase_began + duration;
    GC_LINE_AT(ended, title.tags, LOG_INFO, gc->cycle.id, "%s %.3fms", title.text, milliseconds(duration));
    if (gc->plan.has_initial_mark) /* GCToolkit holds back the phase's young pauses until this line */
        log_processor_time(ended, gc->cycle.id, &gc->cycle.usage_before, duration);
}

void gc_log_cycle_swept(collector *gc)
{
    const cycle *cycle = &gc->cycle;
    note_old_garbage(gc, cycle->old_bytes_before);
    events_publish(&gc->events, &(lull_event){.kind = LULL_EVENT_CYCLE,
                                              .name = event_names[LULL_EVENT_CYCLE],
                                              .cause = "",
                                              .id = cycle->id,
                                              .start_ns = cycle->began,
                                              .duration_ns = os_now() - cycle->began,
                                              .used_bytes_before = cycle->old_bytes_before,
                                              .used_bytes_after = heap_tenured_bytes(&gc->heap)});
}

void gc_log_cycle_end(const collector *gc)
{
    const cycle *cycle = &gc->cycle;
    log_cycle_length(gc);
    if (gc->plan.has_generations)
        GC_LINE(LOG_GC_HEAP, LOG_INFO, cycle->id, "Old: %zuK->%zuK(%zuK)", cycle->old_bytes_before / KIB,
                heap_tenured_bytes(&gc->heap) / KIB, ergonomics_old_capacity(&gc->ergonomics) / KIB);
    GC_LINE(LOG_GC_LULL, LOG_INFO, cycle->id,
            "%s %zu"
            "K, marking %.3fms, candidates %zu, free regions %zu, holes %zuK, assists and stalls %" PRIu64 " in %.3fms",
            cycle->is_minor ? "Minor cycle kept" : "Live",
            (cycle->is_minor ? load_relaxed(gc->sweeper.live_bytes) : gc->ergonomics.live_bytes) / KIB,
            milliseconds(load_relaxed(cycle->mark_time)), gc->candidates.count, load_relaxed(gc->heap.free_regions),
            load_relaxed(gc->heap.usable_hole_bytes) / KIB, stall_count_for_cycles(gc) - cycle->stalls_before,
            milliseconds(stall_time_for_cycles(gc) - cycle->stall_time_before));
}
