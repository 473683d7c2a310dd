/* Figures. Reading them stops nobody, so two may be a pause apart. */
#include "runtime/operations.h"
#include "runtime/visit.h"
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
    size_t capacity = PEEK(gc->budget.capacity);
    return 2 * (capacity / BITMAP_SPAN * WORD) + capacity / PAGE * sizeof(uint32_t) +
           (capacity >> gc->heap.region_shift) * sizeof(region) + PEEK(gc->pool.used) * sizeof(chunk) +
           PEEK(gc->roots.handle_end) * sizeof(lull_handle) + weak_table_bytes(&gc->weak);
}

lull_stats runtime_stats(collector *gc)
{
    const heap *heap = &gc->heap;
    const figures *figures = &gc->figures;
    const budget *budget = &gc->budget;
    size_t unused = 0;
    mutator *self = mutator_current();
    if (self && !mutator_is_safe(self)) {
        busy_begin(self);
        mutator_count_allocation(self);
        unused = self->buffer.end - self->fast.cursor;
        busy_end(self);
    }
    size_t small_permanent = PEEK(heap->small_permanent_bytes), large_permanent = PEEK(heap->large_permanent_bytes);
    lull_stats stats = {
        .live_bytes = PEEK(figures->live_bytes),
        .max_bytes = heap->max_bytes,
        .allocated_bytes = registry_allocated_bytes(&gc->world.threads),
        .direct_bytes = PEEK(gc->direct.bytes),
        .metadata_bytes = metadata_bytes() + side_table_bytes(gc),
        .young_pauses = PEEK(figures->young_pauses),
        .mixed_pauses = PEEK(figures->mixed_pauses),
        .full_pauses = PEEK(figures->full_pauses),
        .concurrent_cycles = PEEK(figures->concurrent_cycles),
        .total_pause_ns = PEEK(figures->pauses.total),
        .longest_pause_ns = PEEK(figures->pauses.longest),
        .total_stall_ns = PEEK(figures->stalls.total),
        .pauses = PEEK(figures->pauses.count),
        .missed_pauses = PEEK(figures->missed_pauses),
        .pause_target_ns = PEEK(budget->target),
        .stalls = PEEK(figures->stalls.count),
        .eden_bytes = less_or_zero(PEEK(gc->young.eden_bytes), unused) + PEEK(gc->young.kept_bytes),
        .survivor_bytes = PEEK(gc->young.survivor_bytes),
        .old_bytes = less_or_zero(PEEK(heap->old_bytes), small_permanent),
        .large_bytes = less_or_zero(PEEK(heap->large_bytes), large_permanent),
        .permanent_bytes = small_permanent + large_permanent,
        .eden_capacity_bytes = PEEK(gc->young.eden_budget),
        .survivor_capacity_bytes = PEEK(budget->survivor_capacity),
        .permanent_max_bytes = gc->options.max_permanent_bytes,
        .tenuring_threshold = PEEK(budget->tenuring_threshold),
        .copied_bytes = PEEK(figures->copied_bytes),
        .promoted_bytes = PEEK(figures->promoted_bytes),
        .evacuation_failures = PEEK(figures->evacuation_failures),
        .signalled_stops = PEEK(gc->world.signalled_stops),
        .threads = PEEK(gc->world.threads.count),
        .nodes = gc->machine.nodes,
        .direct_max_bytes = gc->options.max_direct_bytes,
    };
    stats.used_bytes =
        stats.eden_bytes + stats.survivor_bytes + stats.old_bytes + stats.large_bytes + stats.permanent_bytes;
    /* Between pauses the heap grows without the budget knowing. */
    stats.committed_bytes =
        MIN(MAX(PEEK(budget->capacity), round_up(stats.used_bytes, heap->region_bytes)), heap->max_bytes);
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
                             .allocated_bytes = PEEK(figures->allocated_bytes),
                             .copied_local_bytes = PEEK(figures->copied_local_bytes),
                             .copied_remote_bytes = PEEK(figures->copied_remote_bytes),
                             .stolen_local = PEEK(figures->stolen_local),
                             .stolen_remote = PEEK(figures->stolen_remote)};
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
    return !gc ? &none : kind == LULL_DELAY_STALL ? &gc->figures.stalls : &gc->figures.pauses;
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
    default:
        return kind_is_young(kind) ? LULL_SPACE_EDEN : LULL_SPACE_OLD;
    }
}

int lull_node_of(const void *object)
{
    VISIT(gc);
    return gc && heap_contains(&gc->heap, (uintptr_t)object) ? heap_region_of(&gc->heap, (uintptr_t)object)->node : -1;
}
