/* Figures. Reading them stops nobody, so two may be a pause apart. */
#include "runtime/diagnostics/stats.h"
#include "runtime/core/visit.h"
#include "runtime/diagnostics/sites.h"
#include "support/metadata.h"

#include <string.h>

/* A caller built against another release gets the fields that both know, and zeros. */
static void copy_out(void *to, size_t size, const void *from, size_t known)
{
    memset(to, 0, size);
    memcpy(to, from, MIN(size, known));
}

static size_t side_table_bytes(const collector *gc)
{
    size_t capacity = load_relaxed(gc->limits.capacity);
    return 2 * (capacity / BITMAP_SPAN * WORD) + capacity / PAGE * sizeof(uint32_t) +
           (capacity >> gc->heap.region_shift) * sizeof(region) + load_relaxed(gc->pool.used) * sizeof(chunk) +
           load_relaxed(gc->roots.handle_end) * sizeof(lull_handle) + weak_table_bytes(&gc->weak) +
           load_relaxed(gc->heap.plain.region_bytes) / PLAIN_BLOCK * sizeof(plain_block);
}

lull_stats runtime_stats(collector *gc)
{
    const heap *heap = &gc->heap;
    const counters *counters = &gc->counters;
    const published_limits *limits = &gc->limits;
    size_t unused = 0;
    mutator *self = mutator_current();
    if (self && !mutator_is_safe(self)) {
        no_safepoint_begin(self);
        mutator_count_allocation(self);
        unused = self->tlab.end - self->fast.cursor;
        no_safepoint_end(self);
    }
    size_t small_permanent = load_relaxed(heap->small_permanent_bytes),
           large_permanent = load_relaxed(heap->large_permanent_bytes), plain = load_relaxed(heap->plain.slot_bytes);
    lull_stats stats = {
        .max_bytes = heap->max_bytes,
        .allocated_bytes = registry_allocated_bytes(&gc->world.threads),
        .direct_bytes = load_relaxed(gc->direct.bytes),
        .metadata_bytes = metadata_bytes() + side_table_bytes(gc) + sites_bytes(),
        .young_pauses = load_relaxed(counters->young_pauses),
        .mixed_pauses = load_relaxed(counters->mixed_pauses),
        .full_pauses = load_relaxed(counters->full_pauses),
        .concurrent_cycles = load_relaxed(counters->concurrent_cycles),
        .total_pause_ns = load_relaxed(counters->pauses.total),
        .longest_pause_ns = load_relaxed(counters->pauses.longest),
        .total_stall_ns = load_relaxed(counters->stalls.total),
        .pauses = load_relaxed(counters->pauses.count),
        .missed_pauses = load_relaxed(counters->missed_pauses),
        .pause_target_ns = load_relaxed(limits->target),
        .stalls = load_relaxed(counters->stalls.count),
        .eden_bytes = less_or_zero(load_relaxed(gc->young.eden_bytes), unused) + load_relaxed(gc->young.kept_bytes),
        .survivor_bytes = load_relaxed(gc->young.survivor_bytes),
        .old_bytes = less_or_zero(load_relaxed(heap->old_bytes), small_permanent + plain),
        .plain_bytes = plain,
        .plain_scanned_bytes = load_relaxed(heap->plain.scanned_bytes),
        .tracks_pages = heap_has_plain(heap) && written_pages_are_tracked(&gc->marker.precleaner.pages),
        .minor_cycles = load_relaxed(counters->minor_cycles),
        .large_bytes = less_or_zero(load_relaxed(heap->large_bytes), large_permanent),
        .permanent_bytes = small_permanent + large_permanent,
        .eden_capacity_bytes = load_relaxed(gc->limits.eden_budget),
        .survivor_capacity_bytes = load_relaxed(limits->survivor_capacity),
        .permanent_max_bytes = gc->options.max_permanent_bytes,
        .tenuring_threshold = load_relaxed(limits->tenuring_threshold),
        .copied_bytes = load_relaxed(counters->copied_bytes),
        .promoted_bytes = load_relaxed(counters->promoted_bytes),
        .evacuation_failures = load_relaxed(counters->evacuation_failures),
        .signalled_stops = load_relaxed(gc->world.signalled_stops),
        .threads = load_relaxed(gc->world.threads.count),
        .nodes = gc->machine.nodes,
        .direct_max_bytes = gc->options.max_direct_bytes,
        .marked_bytes = load_relaxed(limits->live_bytes),
        .failed_allocations = load_relaxed(counters->failed_allocations[LULL_SHORTAGE_HEAP]) +
                              load_relaxed(counters->failed_allocations[LULL_SHORTAGE_DIRECT]),
    };
    /* A roomy heap may not be marked for days. Until it is, old objects count as alive, but for as many as the last
     * marking found dead: a steady program then gives a level line, and a leak a rising one. */
    stats.live_bytes =
        MAX(stats.marked_bytes, less_or_zero(heap_tenured_bytes(heap), load_relaxed(counters->old_garbage_bytes)));
    stats.used_bytes =
        stats.eden_bytes + stats.survivor_bytes + stats.old_bytes + stats.large_bytes + stats.permanent_bytes + plain;
    /* Between pauses the heap grows without the limits knowing. */
    stats.committed_bytes =
        MIN(MAX(load_relaxed(limits->capacity), round_up(stats.used_bytes, heap->region_bytes)), heap->max_bytes);
    return stats;
}

void lull_stats_read(lull_stats *stats, size_t size)
{
    VISIT(gc);
    lull_stats all = gc ? runtime_stats(gc) : (lull_stats){0};
    copy_out(stats, size, &all, sizeof all);
}

lull_node_stats runtime_node_stats(const collector *gc, unsigned node)
{
    const heap_node *figures = &gc->heap.nodes[node];
    return (lull_node_stats){.system_index = gc->machine.system_index[node],
                             .max_bytes = (figures->end - figures->first) << gc->heap.region_shift,
                             .allocated_bytes = load_relaxed(figures->allocated_bytes),
                             .copied_local_bytes = load_relaxed(figures->copied_local_bytes),
                             .copied_remote_bytes = load_relaxed(figures->copied_remote_bytes),
                             .stolen_local = load_relaxed(figures->stolen_local),
                             .stolen_remote = load_relaxed(figures->stolen_remote)};
}

void lull_node_stats_read(unsigned node, lull_node_stats *stats, size_t size)
{
    VISIT(gc);
    lull_node_stats all = gc && node < gc->machine.nodes ? runtime_node_stats(gc, node) : (lull_node_stats){0};
    copy_out(stats, size, &all, sizeof all);
}

static const histogram *delays(const collector *gc, lull_delay kind)
{
    static const histogram none;
    return !gc ? &none : kind == LULL_DELAY_STALL ? &gc->counters.stalls : &gc->counters.pauses;
}

uint64_t lull_delay_quantile_ns(lull_delay kind, double quantile)
{
    VISIT(gc);
    return histogram_quantile(delays(gc, kind), quantile);
}

uint64_t lull_delays_within(lull_delay kind, uint64_t nanoseconds)
{
    VISIT(gc);
    return histogram_within(delays(gc, kind), nanoseconds);
}

lull_space lull_space_of(const void *object)
{
    VISIT(gc);
    region_kind kind = gc ? heap_kind_of(&gc->heap, (uintptr_t)object) : REGION_FREE;
    switch (kind) {
    case REGION_FREE:
    case REGION_LENT:
        return LULL_SPACE_NONE;
    case REGION_SURVIVOR:
        return LULL_SPACE_SURVIVOR;
    case REGION_PERMANENT:
        return LULL_SPACE_PERMANENT;
    case REGION_LARGE:
        return LULL_SPACE_LARGE;
    case REGION_PLAIN:
    case REGION_PLAIN_BYTES:
        return LULL_SPACE_PLAIN;
    default:
        return kind_has(kind, IS_YOUNG) ? LULL_SPACE_EDEN : LULL_SPACE_OLD;
    }
}

int lull_node_of(const void *object)
{
    VISIT(gc);
    return gc && heap_contains(&gc->heap, (uintptr_t)object) ? heap_region_of(&gc->heap, (uintptr_t)object)->node : -1;
}
