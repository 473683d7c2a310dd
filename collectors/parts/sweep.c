#include "collectors/parts/sweep.h"

#include "heap/commit.h"
#include "heap/holes.h"
#include "heap/large.h"
#include "heap/plain.h"

void region_walk_begin(region_walk *walk, heap *heap)
{
    ASSERT_IN(WORLD_STOPPED);
    walk->heap = heap;
    walk->epoch = heap->epoch;
    store_relaxed(walk->end, load_relaxed(heap->region_end));
    store_relaxed(walk->next, 0);
}

size_t region_walk_next(region_walk *walk, region_kind *kind)
{
    for (size_t index; (index = heap_walk_committed(walk->heap, &walk->next)) < load_relaxed(walk->end);) {
        *kind = heap_kind_if_old(walk->heap, index, walk->epoch);
        if (*kind != REGION_FREE)
            return index;
    }
    return NO_REGION;
}

void sweep_begin(sweeper *sweeper, heap *heap)
{
    region_walk_begin(&sweeper->walk, heap);
    store_relaxed(sweeper->live_bytes, load_relaxed(heap->small_permanent_bytes));
    sweeper->clears_marks = false;
}

void sweep_begin_clearing(sweeper *sweeper)
{
    sweeper->walk.heap->plain.marks_stick = false;
    sweeper->clears_marks = true;
    store_relaxed(sweeper->walk.next, 0);
}

static size_t sweep_small_region(heap *heap, size_t index)
{
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    const region *swept = &heap->regions[index];
    /* Nothing has been put into a region that is still available. The pause that ended marking orders these reads. */
    size_t before = load_relaxed(swept->available) ? swept->live_bytes : bitmap_count_bytes(heap->marks, start, end);
    bitmap_clear(heap->marks, start, end);
    if (heap_kind(heap, index) == REGION_PERMANENT) /* nothing dies, and its allocator keeps it */
        return 0;
    SCHEDULE_POINT(SWEEPING_REGION);
    heap_poison_holes(heap, index);
    size_t live = holes_offer(heap, index).bytes;
    sub_relaxed(heap->old_bytes, before - live);
    SCHEDULE_POINT(REGION_SWEPT);
    if (!live)
        heap_free_region(heap, index);
    return live;
}

bool sweep_until(sweeper *sweeper, uint64_t deadline)
{
    ASSERT_IN(IN_SLICE | WORLD_STOPPED | (sweeper->clears_marks ? WORLD_LOCKED : 0));
    heap *heap = sweeper->walk.heap;
    region_kind kind;
    size_t swept = 0, live = 0;
    for (size_t index; (index = region_walk_next(&sweeper->walk, &kind)) != NO_REGION;) {
        if (sweeper->clears_marks)
            plain_clear_marks(heap, index);
        else
            live += kind == REGION_LARGE         ? large_sweep_region(heap, index)
                    : kind_has(kind, HAS_BLOCKS) ? plain_sweep_region(heap, index)
                                                 : sweep_small_region(heap, index);
        if (++swept % 4 == 0 && os_now() >= deadline)
            break;
    }
    add_relaxed(sweeper->live_bytes, live);
    return swept > 0;
}
