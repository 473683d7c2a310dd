/* Parallel sliding mark-compact, in the four passes of Lisp 2: mark, plan the addresses, adjust references, move.
 *
 * The regions are dealt into chains. Objects slide toward the front of their own chain, round pinned ones, so workers
 * that take different chains never write the same region. While addresses are adjusted, an object's age and map give
 * way to its destination: one of four regions that its own region names, and an offset. */
#include "collectors/parts/compact.h"

#include "collectors/parts/embedder_marking.h"
#include "collectors/parts/sweep.h"
#include "collectors/parts/weak.h"
#include "heap/commit.h"
#include "heap/large.h"
#include "heap/plain.h"
#include "heap/types.h"

#include <string.h>

enum { DESTINATION_SHIFT = AGE_SHIFT, OFFSET_BITS = 22, OWN_REGION = 3 };

#define KEPT_HEADER_BITS (((uint64_t)1 << DESTINATION_SHIFT) - 1)

/* `live` holds the marked objects at their old addresses, and `marks` is filled in with the new ones. */
typedef struct compaction {
    const parts *parts;
    heap *heap;
    const compact_order *order;
    uint32_t *regions; /* those of each node together */
    size_t node_ends[MAX_NODES];
    size_t chains_per_node;
    _Atomic size_t next;
    root_tasks roots;
} compaction;

typedef struct chain {
    const uint32_t *first, *end;
    size_t stride;
} chain;

static bool claim_chain(compaction *all, chain *claimed)
{
    size_t next = add_relaxed(all->next, 1), node = next / all->chains_per_node;
    if (node >= all->heap->machine->nodes)
        return false;
    *claimed = (chain){all->regions + (node ? all->node_ends[node - 1] : 0) + next % all->chains_per_node,
                       all->regions + all->node_ends[node], all->chains_per_node};
    return true;
}

static void run(compaction *all, worker_job *job)
{
    store_relaxed(all->next, 0);
    workers_run(all->parts->workers, all->order->worker_count, true, job, all);
}

/* Marking */

static void clear_marks_job(void *context, UNUSED unsigned worker_id)
{
    compaction *all = context;
    heap *heap = all->heap;
    for (size_t index; (index = heap_walk_committed(heap, &all->next)) < load_relaxed(heap->region_end);)
        if (kind_has(heap_kind(heap, index), HAS_BITMAP))
            bitmap_clear(heap->marks, heap_region_start(heap, index), heap_region_end(heap, index));
        else if (heap_has_plain(heap))
            plain_clear_marks(heap, index);
}

/* Words of plain memory are looked up in `live` while marking runs. */
static void make_old(heap *heap, size_t index)
{
    if (heap_has_plain(heap))
        FOR_EACH_YOUNG_OBJECT (object, heap_region_start(heap, index), heap_region_end(heap, index))
            bitmap_add(heap->live, object, header_bytes(header_of(object)), false);
    heap_set_kind(heap, index, REGION_OLD);
}

static void push_object(void *context, uintptr_t object)
{
    work_push(context, object);
}

/* Leaves the objects that must not move on `pinned`. */
static void mark_everything(compaction *all, marker *marker, work_stack *pinned)
{
    const parts *parts = all->parts;
    heap *heap = all->heap;
    chunk_stack found = {0};
    work_stack roots, grey;
    work_open(&roots, parts->pool, &found);
    roots_visit(parts, ROOTS_AMBIGUOUS | ROOTS_LARGE_GLOBALS,
                (root_visitor){.scan = roots_scan(parts, HOLDS_OBJECTS, push_object, &roots)});

    run(all, clear_marks_job);
    for (size_t i = 0; i < load_relaxed(parts->young->region_count); i++)
        make_old(heap, parts->young->regions[i]);
    young_forget(parts->young);
    remembered_take(&parts->barrier->log, &marker->grey);
    chunk_stack_clear(parts->pool, &marker->grey); /* with what an interrupted marking had queued */

    heap->plain.marks_stick = false;
    mark_begin(marker);
    work_open(&grey, parts->pool, &marker->grey);
    for (uintptr_t object; (object = work_next(&roots));) {
        heap_count_ambiguous_pin(heap, object);
        work_push(&grey, object);
        if (!heap_is_plain(heap, object))
            work_push(pinned, object);
    }
    roots_visit(parts, ROOTS_PINS, (root_visitor){.scan.context = pinned, .visit_pinned = push_object});
    work_close(&roots);
    work_close(&grey);
    mark_with_workers(marker, all->order->worker_count);
    embedder_finish_marking(marker, &(size_t){0}, OS_FOREVER);
    mark_end(marker);
    embedder_end_marking(parts->embedder);
    embedder_do_chores(parts->embedder, OS_FOREVER);
    weak_clear_with_workers(parts, all->order->worker_count);
    run(all, clear_marks_job);
    FOR_EACH_COMMITTED (index, heap, load_relaxed(heap->region_end))
        if (heap_kind(heap, index) == REGION_LARGE)
            large_sweep_region(heap, index);
}

/* Planning */

static void deal_regions(compaction *all)
{
    heap *heap = all->heap;
    size_t count = 0;
    for (unsigned node = 0; node < heap->machine->nodes; node++) {
        size_t first = heap->nodes[node].first, end = load_relaxed(heap->nodes[node].frontier);
        /* With a free region at the front of each chain, no object keeps its address. Taking other ones each time
         * keeps it from coming back to an earlier address soon. */
        size_t passed_over =
            MIN(all->order->serial % 8 * 2 * all->chains_per_node, load_relaxed(heap->free_regions) / 2);
        size_t fronts = all->order->moves_everything ? all->chains_per_node : 0;
        for (size_t index = first; fronts && index < heap->nodes[node].end; index++) {
            if (passed_over) {
                passed_over -= region_set_has(heap->free, index);
            } else if (heap_claim_region(heap, index, REGION_FROM_OLD)) {
                all->regions[count++] = (uint32_t)index;
                fronts--;
                store_relaxed(heap->nodes[node].frontier, MAX(end, index + 1));
            }
        }
        for (size_t index = first; index < end; index++)
            if (heap_kind(heap, index) == REGION_OLD ||
                (heap_is_committed(heap, index) && heap_claim_region(heap, index, REGION_OLD)))
                all->regions[count++] = (uint32_t)index;
        all->node_ends[node] = count;
    }
    /* At the end of a chain, so that their objects slide back into the heap proper. */
    for (size_t index = heap->overflow.first; index < load_relaxed(heap->overflow.frontier); index++)
        if (heap_kind(heap, index) == REGION_OLD)
            all->regions[count++] = (uint32_t)index;
    all->node_ends[heap->machine->nodes - 1] = count;
    for (size_t i = 0; i < count; i++)
        heap_set_kind(heap, all->regions[i], REGION_OLD);
}

typedef struct slider {
    const uint32_t *region;
    uintptr_t cursor, limit; /* the limit is the next pinned object's header, or the region's end */
} slider;

static void slide_from(const heap *heap, slider *to, uintptr_t cursor)
{
    uintptr_t end = heap_region_end(heap, *to->region), pinned = bitmap_find(heap->marks, cursor, end, true);
    to->cursor = cursor;
    to->limit = pinned < end ? pinned - WORD : end;
}

static void slide_into(const heap *heap, slider *to, const uint32_t *region)
{
    to->region = region;
    slide_from(heap, to, heap_region_start(heap, *region));
}

static void plan_region(heap *heap, slider *to, const uint32_t *source, size_t stride)
{
    region *from = &heap->regions[*source];
    unsigned used = 0;
    from->destinations[OWN_REGION] = *source;
    FOR_EACH_OBJECT (object, heap->live, heap_region_start(heap, *source), heap_region_end(heap, *source)) {
        __builtin_prefetch((void *)(object + 1024), 1);
        uint64_t header = header_of(object);
        if (header & HEADER_RETAINED)
            continue;
        uintptr_t start;
        size_t bytes;
        for (;;) {
            start = header_align(header, to->cursor);
            bytes = start == object - WORD ? header_bytes(header) : header_moved_bytes(header);
            if (start + bytes <= to->limit)
                break;
            uintptr_t end = heap_region_end(heap, *to->region);
            if (to->limit < end)
                slide_from(heap, to, bitmap_find(heap->marks, to->limit + WORD, end, false));
            else
                slide_into(heap, to, used == OWN_REGION ? source : to->region + stride);
        }
        if (to->region != source && (!used || from->destinations[used - 1] != *to->region))
            from->destinations[used++] = *to->region;
        uint64_t choice = to->region == source ? OWN_REGION : used - 1;
        uint64_t offset = (start - heap_region_start(heap, *to->region)) / WORD;
        header_set(object, (header & KEPT_HEADER_BITS) | (choice << OFFSET_BITS | offset) << DESTINATION_SHIFT);
        bitmap_add(heap->marks, start + WORD, bytes, false);
        to->cursor = start + bytes;
    }
}

static void plan_job(void *context, UNUSED unsigned worker_id)
{
    compaction *all = context;
    for (chain mine; claim_chain(all, &mine);) {
        slider to;
        for (const uint32_t *source = mine.first; source < mine.end; source += mine.stride) {
            if (source == mine.first)
                slide_into(all->heap, &to, source);
            plan_region(all->heap, &to, source, mine.stride);
        }
    }
}

HOT uintptr_t destination_of(const heap *heap, uintptr_t object, uint64_t header)
{
    if (header & HEADER_RETAINED)
        return object;
    uint64_t destination = header >> DESTINATION_SHIFT;
    return heap_region_start(heap, heap_region_of(heap, object)->destinations[destination >> OFFSET_BITS]) +
           ((destination & ((1 << OFFSET_BITS) - 1)) + 1) * WORD;
}

HOT uint64_t header_restored(uint64_t header)
{
    return (header & KEPT_HEADER_BITS & ~(uint64_t)HEADER_RETAINED) | (layout_of(header)->header & ~KEPT_HEADER_BITS);
}

/* Adjusting */

/* Slots wait in a ring while the headers that they point to are fetched. */
enum { RING = 16 };

typedef struct adjuster {
    const heap *heap;
    uintptr_t *ring[RING];
    size_t count;
} adjuster;

HOT void adjust_later(adjuster *self, uintptr_t *slot)
{
    uintptr_t **place = &self->ring[self->count++ % RING], *due = *place;
    *place = slot;
    if (due)
        *due = destination_of(self->heap, *due, header_of(*due));
}

HOT void adjust_slot(void *context, uintptr_t *slot)
{
    adjuster *self = context;
    uintptr_t reference = *slot;
    region_kind kind = heap_kind_of(self->heap, reference);
    if (kind == REGION_OLD) {
        __builtin_prefetch((void *)(reference - WORD));
        adjust_later(self, slot);
    } else if (kind == REGION_LARGE && !heap_is_plain(self->heap, reference) && prefix_of(reference)->destination) {
        *slot = prefix_of(reference)->destination;
    }
}

static void adjust_region(adjuster *self, size_t index)
{
    const heap *heap = self->heap;
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    region_kind kind = heap_kind(heap, index);
    if (kind_has(kind, HAS_BITMAP)) {
        FOR_EACH_OBJECT (object, heap->live, start, end) {
            __builtin_prefetch((void *)(object + 1024));
            object_visit(object, header_restored(header_of(object)), adjust_slot, self);
        }
    } else if (kind == REGION_LARGE) {
        large_visit_slots(heap, start, end, adjust_slot, self);
    }
}

static void adjust_job(void *context, UNUSED unsigned worker_id)
{
    compaction *all = context;
    adjuster self = {.heap = all->heap};
    while (roots_do_task(&all->roots, &(root_visitor){.scan.context = &self, .visit_slot = adjust_slot}))
        continue;
    for (size_t index; (index = heap_walk_committed(all->heap, &all->next)) < load_relaxed(all->heap->region_end);)
        adjust_region(&self, index);
    for (unsigned i = 0; i < RING; i++)
        adjust_later(&self, NULL);
}

/* Moving */

static void move_region(heap *heap, size_t index)
{
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    FOR_EACH_OBJECT (object, heap->live, start, end) {
        __builtin_prefetch((void *)(object + 1024));
        uint64_t header = header_of(object);
        uintptr_t destination = destination_of(heap, object, header);
        header = header_restored(header);
        if (destination != object) {
            memmove((void *)destination, (void *)object, header_bytes(header) - WORD);
            if ((header & (HEADER_HASHED | HEADER_HASH_STORED)) == HEADER_HASHED) {
                *(uint64_t *)object_end(destination, header) = heap_address_hash(heap, object, header);
                header |= HEADER_HASH_STORED;
            }
        }
        header_set(destination, header);
    }
    bitmap_copy(heap->live, heap->marks, start, end);
    bitmap_clear(heap->marks, start, end);
}

static void move_job(void *context, UNUSED unsigned worker_id)
{
    compaction *all = context;
    for (chain mine; claim_chain(all, &mine);)
        for (const uint32_t *source = mine.first; source < mine.end; source += mine.stride)
            move_region(all->heap, *source);
}

typedef struct plain_pinning {
    heap *heap;
    work_stack *pinned;
} plain_pinning;

static void pin_for_plain_word(void *context, uintptr_t object)
{
    const plain_pinning *self = context;
    if (heap_is_plain(self->heap, object) || header_of(object) & HEADER_RETAINED)
        return;
    header_set(object, header_of(object) | HEADER_RETAINED);
    work_push(self->pinned, object);
}

/* False if nothing can move. */
static bool pin_for_plain_memory(const compaction *all, work_stack *pinned)
{
    heap *heap = all->heap;
    bool has_movable = all->order->tightly;
    FOR_EACH_COMMITTED (index, heap, has_movable ? 0 : load_relaxed(heap->region_end))
        has_movable |= heap_kind(heap, index) == REGION_OLD;
    plain_pinning self = {heap, pinned};
    if (has_movable)
        roots_visit(all->parts, ROOTS_PLAIN,
                    (root_visitor){.scan = roots_scan(all->parts, IS_MOVABLE | IS_LARGE, pin_for_plain_word, &self)});
    return has_movable;
}

static void slide(compaction *all, work_stack *pinned, compact_result *result, uint64_t *clock)
{
    heap *heap = all->heap;
    chunk_stack overflow = {0};
    work_stack large;
    work_open(&large, all->parts->pool, &overflow);
    for (uintptr_t object; (object = work_next(pinned));) {
        region_kind kind = heap_kind_of(heap, object);
        if (kind == REGION_OLD)
            bitmap_add(heap->marks, object, header_bytes(header_of(object)), false);
        else if (kind == REGION_LARGE)
            work_push(&large, object);
        else
            continue;
        header_set(object, header_of(object) | HEADER_RETAINED);
    }
    deal_regions(all);
    run(all, plan_job);
    if (all->order->tightly)
        large_plan_moves(heap);
    for (uintptr_t object; (object = work_next(&large));)
        header_set(object, header_of(object) & ~(uint64_t)HEADER_RETAINED);
    work_close(&large);
    result->times[COMPACT_PLAN] = os_lap(clock);

    roots_list(&all->roots, all->parts, ROOTS_HANDLES | ROOTS_WEAK_SLOTS);
    run(all, adjust_job);
    result->times[COMPACT_ADJUST] = os_lap(clock);

    run(all, move_job);
    if (all->order->tightly)
        large_move(heap);
    result->times[COMPACT_MOVE] = os_lap(clock);
}

static void sweep_job(void *context, UNUSED unsigned worker_id)
{
    sweep_until(context, OS_FOREVER);
}

compact_result compact(marker *marker, const compact_order *order, uint32_t *scratch)
{
    ASSERT_IN(GATE_CLOSED);
    const parts *parts = marker->parts;
    heap *heap = parts->heap;
    compaction all = {parts, heap, order, scratch, .chains_per_node = order->tightly ? 1 : order->worker_count};
    compact_result result = {0};
    uint64_t clock = os_now();
    chunk_stack overflow = {0};
    work_stack pinned;
    work_open(&pinned, parts->pool, &overflow);

    mark_everything(&all, marker, &pinned);
    result.times[COMPACT_MARK] = os_lap(&clock);
    if (order->slides && (!heap_has_plain(heap) || pin_for_plain_memory(&all, &pinned)))
        slide(&all, &pinned, &result, &clock);
    work_close(&pinned);
    chunk_stack_clear(parts->pool, &overflow);

    sweeper sweeper;
    heap->epoch++;
    sweep_begin(&sweeper, heap);
    workers_run(parts->workers, order->worker_count, true, sweep_job, &sweeper);
    /* The sweep's differences mean nothing here, but its sum does. */
    store_relaxed(heap->old_bytes, load_relaxed(sweeper.live_bytes) - load_relaxed(heap->large_bytes));
    result.times[COMPACT_FINISH] = os_lap(&clock);
    return result;
}
