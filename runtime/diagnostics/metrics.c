/* Prometheus text. Everything is read without a lock, so two figures may be a pause apart. */
#include "runtime/core/visit.h"
#include "runtime/diagnostics/operations.h"
#include "runtime/diagnostics/stats.h"
#include "support/log/writer.h"

#include <inttypes.h>

/* NOLINTBEGIN(cert-err33-c): operation_write checks the stream at the end. */

typedef enum unit { WHOLE, NANOSECONDS } unit;

/* The metric whose samples are being written. No label holds a user's text, so none needs escaping. */
typedef struct family {
    FILE *to;
    const char *name;
    unit unit;
} family;

typedef struct decimal {
    char text[32];
} decimal;

/* With a point in every locale. */
static decimal decimal_of(uint64_t value, unit unit)
{
    decimal result;
    if (unit == WHOLE || value % SECOND == 0) {
        sprintf(result.text, "%" PRIu64, unit == WHOLE ? value : value / SECOND);
    } else {
        int length = sprintf(result.text, "%" PRIu64 ".%09" PRIu64, value / SECOND, value % SECOND);
        while (result.text[--length] == '0')
            result.text[length] = '\0';
    }
    return result;
}

static family begin(FILE *to, const char *name, const char *type, unit unit, const char *help)
{
    fprintf(to, "# HELP lull_%s %s.\n# TYPE lull_%s %s\n", name, help, name, type);
    return (family){to, name, unit};
}

static void sample(family metric, const char *label, const char *text, uint64_t value)
{
    fprintf(metric.to, "lull_%s{%s=\"%s\"} %s\n", metric.name, label, text, decimal_of(value, metric.unit).text);
}

static void distribution(family metric, const char *kind, const durations *all)
{
    uint64_t count = 0;
    for (unsigned bucket = 0; bucket <= DURATION_BOUNDS; bucket++) {
        count += load_relaxed(all->counts[bucket]);
        decimal bound = bucket < DURATION_BOUNDS ? decimal_of(duration_bounds[bucket], NANOSECONDS) : (decimal){"+Inf"};
        fprintf(metric.to, "lull_%s_bucket{kind=\"%s\",le=\"%s\"} %" PRIu64 "\n", metric.name, kind, bound.text, count);
    }
    fprintf(metric.to, "lull_%s_sum{kind=\"%s\"} %s\nlull_%s_count{kind=\"%s\"} %" PRIu64 "\n", metric.name, kind,
            decimal_of(load_relaxed(all->total), NANOSECONDS).text, metric.name, kind, count);
}

static void write_delays(FILE *to, const collector *gc)
{
    const events *watch = &gc->events;
    family metric = begin(to, "pause_seconds", "histogram", NANOSECONDS, "Pauses, from the request to stop");
    for (lull_event_kind kind = 0; kind < LULL_EVENT_CYCLE; kind++)
        distribution(metric, event_names[kind], &watch->by_kind[kind]);
    metric = begin(to, "cycle_seconds", "histogram", NANOSECONDS, "Completed concurrent cycles");
    distribution(metric, event_names[LULL_EVENT_CYCLE], &watch->by_kind[LULL_EVENT_CYCLE]);
    metric = begin(to, "stall_seconds", "histogram", NANOSECONDS, "Delays of the program's threads outside pauses");
    for (stall_kind kind = 0; kind < STALL_KINDS; kind++)
        distribution(metric, stall_names[kind], &watch->stalls[kind]);
    metric = begin(to, "missed_targets_total", "counter", WHOLE, "Pauses longer than the target, by largest cost");
    for (miss_cause cause = 0; cause < MISS_CAUSES; cause++)
        sample(metric, "cause", miss_names[cause], load_relaxed(gc->counters.misses[cause]));
}

static void write_spaces(FILE *to, const lull_stats *stats)
{
    family metric = begin(to, "space_used_bytes", "gauge", WHOLE, "Objects, dead or alive, in each space");
    sample(metric, "space", "eden", stats->eden_bytes);
    sample(metric, "space", "survivor", stats->survivor_bytes);
    sample(metric, "space", "old", stats->old_bytes);
    sample(metric, "space", "large", stats->large_bytes);
    sample(metric, "space", "permanent", stats->permanent_bytes);
    sample(metric, "space", "plain", stats->plain_bytes);
    metric = begin(to, "space_capacity_bytes", "gauge", WHOLE, "The present limit of each space that has one");
    sample(metric, "space", "eden", stats->eden_capacity_bytes);
    sample(metric, "space", "survivor", stats->survivor_capacity_bytes);
    sample(metric, "space", "permanent", stats->permanent_max_bytes);
}

static uint64_t count_pins(const heap *heap)
{
    uint64_t pins = 0;
    for (size_t index = 0, end = load_relaxed(heap->region_end); index < end; index++)
        pins += load_relaxed(heap->regions[index].pins);
    return pins;
}

static void write_figures(FILE *to, const collector *gc, const lull_stats *stats)
{
    const struct {
        const char *name, *type;
        unit unit;
        uint64_t value;
        const char *help;
    } figures[] = {
        {"pause_target_seconds", "gauge", NANOSECONDS, stats->pause_target_ns, "The pause target, or 0"},
        {"longest_pause_seconds", "gauge", NANOSECONDS, stats->longest_pause_ns, "The longest pause so far"},
        {"heap_used_bytes", "gauge", WHOLE, stats->used_bytes, "Objects, dead or alive"},
        {"heap_live_bytes", "gauge", WHOLE, stats->live_bytes, "An estimate of what is alive"},
        {"heap_marked_bytes", "gauge", WHOLE, stats->marked_bytes, "What the last marking found alive"},
        {"heap_committed_bytes", "gauge", WHOLE, stats->committed_bytes, "The heap's present size"},
        {"heap_max_bytes", "gauge", WHOLE, stats->max_bytes, "The heap's limit"},
        {"metadata_bytes", "gauge", WHOLE, stats->metadata_bytes, "The collector's own tables"},
        {"plain_scanned_bytes", "gauge", WHOLE, stats->plain_scanned_bytes, "Plain objects that may hold pointers"},
        {"page_tracking", "gauge", WHOLE, stats->tracks_pages, "1 while the kernel tracks written pages"},
        {"direct_bytes", "gauge", WHOLE, stats->direct_bytes, "Direct buffers"},
        {"direct_max_bytes", "gauge", WHOLE, gc->options.max_direct_bytes, "The limit for direct buffers"},
        {"allocated_bytes_total", "counter", WHOLE, stats->allocated_bytes, "Bytes allocated"},
        {"copied_bytes_total", "counter", WHOLE, stats->copied_bytes, "Bytes copied by young and mixed pauses"},
        {"promoted_bytes_total", "counter", WHOLE, stats->promoted_bytes, "Bytes promoted to the old generation"},
        {"evacuation_failures_total", "counter", WHOLE, stats->evacuation_failures, "Pauses that ran out of room"},
        {"signalled_stops_total", "counter", WHOLE, stats->signalled_stops, "Threads stopped by the signal"},
        {"log_dropped_lines_total", "counter", WHOLE, log_lines_dropped(), "Log lines that could not be written"},
        {"tenuring_threshold", "gauge", WHOLE, stats->tenuring_threshold, "Young pauses survived before promotion"},
        {"handles", "gauge", WHOLE, index_pool_taken(&gc->roots.free_handles),
         "Handles that are not freed, pins included"},
        {"waiting_cleaners", "gauge", WHOLE, load_relaxed(gc->weak.waiting_cleaners),
         "Cleaners of dead objects, yet to run"},
        {"pins", "gauge", WHOLE, count_pins(&gc->heap), "Pins that hold an object in place"},
        {"threads", "gauge", WHOLE, stats->threads, "Attached threads"},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        begin(to, figures[i].name, figures[i].type, figures[i].unit, figures[i].help);
        fprintf(to, "lull_%s %s\n", figures[i].name, decimal_of(figures[i].value, figures[i].unit).text);
    }
}

static void write_failures(FILE *to, const counters *counters)
{
    family metric = begin(to, "failed_allocations_total", "counter", WHOLE, "Allocations that found no memory");
    sample(metric, "memory", "heap", load_relaxed(counters->failed_allocations[LULL_SHORTAGE_HEAP]));
    sample(metric, "memory", "direct", load_relaxed(counters->failed_allocations[LULL_SHORTAGE_DIRECT]));
}

static void write_processor_time(FILE *to, const collector *gc)
{
    family metric = begin(to, "cpu_seconds_total", "counter", NANOSECONDS, "Processor time spent collecting");
    sample(metric, "threads", "leaders", load_relaxed(gc->counters.leader_time));
    sample(metric, "threads", "workers", thread_group_processor_time(&gc->workers.threads));
    sample(metric, "threads", "concurrent", thread_group_processor_time(&gc->concurrent_threads));
}

static void write_nodes(FILE *to, const collector *gc)
{
    static const struct {
        const char *name, *type;
        size_t offset;
        const char *help;
    } figures[] = {
        {"node_max_bytes", "gauge", offsetof(lull_node_stats, max_bytes), "Each NUMA node's share of the heap"},
        {"node_allocated_bytes_total", "counter", offsetof(lull_node_stats, allocated_bytes), "Bytes allocated on it"},
        {"node_local_copy_bytes_total", "counter", offsetof(lull_node_stats, copied_local_bytes),
         "Bytes that its own workers copied to it"},
        {"node_remote_copy_bytes_total", "counter", offsetof(lull_node_stats, copied_remote_bytes),
         "Bytes that other nodes' workers copied to it"},
        {"node_local_steals_total", "counter", offsetof(lull_node_stats, stolen_local),
         "Packets of work that its workers stole from each other"},
        {"node_remote_steals_total", "counter", offsetof(lull_node_stats, stolen_remote),
         "Packets of work that they stole from other nodes"},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        family metric = begin(to, figures[i].name, figures[i].type, WHOLE, figures[i].help);
        for (unsigned node = 0; node < gc->machine.nodes; node++) {
            lull_node_stats stats = runtime_node_stats(gc, node);
            sample(metric, "node", decimal_of(stats.system_index, WHOLE).text,
                   *(const uint64_t *)((const char *)&stats + figures[i].offset));
        }
    }
}

/* NOLINTEND(cert-err33-c) */

static bool compose(FILE *to, const lull_stats *own)
{
    VISIT(gc);
    if (!gc)
        return error_set("lull is not running: call lull_init before lull_metrics_write.");
    lull_stats stats = own ? *own : runtime_stats(gc);
    sample(begin(to, "info", "gauge", WHOLE, "The collector in use"), "collector", gc->plan.name, 1);
    write_delays(to, gc);
    write_spaces(to, &stats);
    write_figures(to, gc, &stats);
    write_failures(to, &gc->counters);
    write_processor_time(to, gc);
    write_nodes(to, gc);
    return true;
}

static void free_text(char *const *text)
{
    free(*text);
}

/* The text is made in memory, so that no shutdown waits for a slow stream. */
static bool write_metrics(FILE *to, const void *own_stats)
{
    __attribute__((cleanup(free_text))) char *text = NULL;
    size_t length = 0;
    FILE *page = open_memstream(&text, &length);
    bool composed = !page || compose(page, own_stats), whole = page && !ferror(page);
    if ((page && fclose(page) != 0) || !whole || !text)
        return error_set("lull_metrics_write found no memory for its text.");
    if (composed)
        fwrite(text, 1, length, to);
    return composed;
}

int lull_metrics_write(FILE *to)
{
    /* An attached thread can count its latest allocations only before it is safe. */
    lull_stats stats = lull_stats_get();
    return operation_write("lull_metrics_write", to, write_metrics, mutator_current() ? &stats : NULL);
}
