#include "collectors/parts/scavenge.h"

#include "barriers/remembered_set.h"
#include "collectors/parts/claims.h"
#include "collectors/parts/roots.h"
#include "collectors/parts/weak.h"
#include "heap/types.h"

#include <string.h>

/* What a stack holds at this age has probably been there for a while. */
enum { LONG_HELD_AGE = 2 };

typedef struct pinning {
    heap *heap;
    const scavenge_order *order;
    work_stack pinned, grey;
} pinning;

static void pin(void *context, uintptr_t object)
{
    pinning *roots = context;
    region_kind kind = heap_kind_of(roots->heap, object);
    if (!kind_has(kind, IS_EVACUATING)) {
        young_large_reach(roots->heap, object, NULL);
        if (roots->order->greys)
            work_push(&roots->grey, object);
        return;
    }
    uint64_t header = header_of(object);
    if (header & HEADER_RETAINED)
        return;
    /* Or every old slot that points to it would stay in the log for ever. */
    if (kind == REGION_FROM_YOUNG && header_age(header) == MAX_AGE &&
        !heap_keeps_young(roots->heap, heap_index_of(roots->heap, object)))
        heap_set_kind(roots->heap, heap_index_of(roots->heap, object), REGION_FROM_PROMOTING);
    evacuate_in_place(roots->heap, object, header);
    work_push(&roots->pinned, object);
}

static void pin_ambiguous(void *context, uintptr_t object)
{
    const pinning *roots = context;
    heap *heap = roots->heap;
    uint64_t header = heap_has(heap, object, IS_EVACUATING) ? header_of(object) : 0;
    if (header
            ? !(header & HEADER_RETAINED) && (!heap_has(heap, object, IS_YOUNG) || header_age(header) >= LONG_HELD_AGE)
            : roots->order->starts_marking)
        heap_count_ambiguous_pin(heap, object);
    pin(context, object);
}

static size_t pin_roots(evacuation *whole, bool evacuates)
{
    const parts *parts = whole->parts;
    pinning roots = {.heap = parts->heap, .order = whole->order};
    work_open(&roots.pinned, parts->pool, &whole->pinned);
    work_open(&roots.grey, parts->pool, parts->barrier->satb.grey);
    bool has_large = young_large_exist(parts->heap);
    unsigned collected = IS_EVACUATING | (has_large ? IS_LARGE : 0);
    unsigned properties = whole->order->greys ? HOLDS_OBJECTS : collected;
    size_t words =
        roots_visit(parts, ROOTS_YOUNG_PINS | ROOTS_AMBIGUOUS,
                    (root_visitor){roots_scan(parts, properties, pin_ambiguous, &roots), .visit_pinned = pin});
    if (evacuates || has_large)
        words += roots_visit(parts, ROOTS_TRACKED,
                             (root_visitor){.scan = roots_scan(parts, collected, pin_ambiguous, &roots)});
    work_close(&roots.pinned);
    work_close(&roots.grey);
    return words;
}

/* Returns the bytes promoted in place. */
static size_t finish_region(const parts *parts, size_t index)
{
    heap *heap = parts->heap;
    region *source = &heap->regions[index];
    region_kind kind = heap_kind(heap, index);
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    store_relaxed(source->claim, CLAIM_NONE);
    if (kind == REGION_FROM_OLD) {
        sub_relaxed(heap->old_bytes, source->live_bytes);
        bitmap_clear(heap->live, start, end);
    }
    if (!load_relaxed(source->has_retained)) {
        heap_free_region(heap, index);
        return 0;
    }
    store_relaxed(source->has_retained, false);
    FOR_EACH_OBJECT (object, heap->marks, start, end)
        header_set(object, header_of(object) & ~(uint64_t)HEADER_RETAINED);
    if (kind == REGION_FROM_YOUNG) {
        young_keep_region(parts->young, index);
        bitmap_clear(heap->marks, start, end);
        return 0;
    }
    bitmap_copy(heap->live, heap->marks, start, end);
    if (!heap->marking)
        bitmap_clear(heap->marks, start, end);
    heap_set_kind(heap, index, REGION_OLD);
    heap_poison_holes(heap, index);
    size_t bytes = holes_offer(heap, index).bytes;
    add_relaxed(heap->old_bytes, bytes);
    return kind == REGION_FROM_OLD ? 0 : bytes;
}

typedef struct tenuring {
    const parts *parts;
    const uint32_t *regions;
    size_t count;
    bool has_candidates;
    _Atomic size_t next, bytes;
} tenuring;

static void count_hole(census *found, size_t bytes)
{
    found->holes += bytes != 0;
    found->longest_hole = MAX(found->longest_hole, bytes);
}

static size_t tenure_region(heap *heap, size_t index, bool has_candidates)
{
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index), position = start;
    census found = {0};
    FOR_EACH_YOUNG_OBJECT (object, start, end) {
        uint64_t header = header_of(object);
        size_t bytes = header_bytes(header);
        __builtin_prefetch((void *)(object - WORD + 16 * bytes)); /* neighbours tend to be alike */
        bitmap_add(heap->live, object, bytes, false);
        if (has_candidates)
            object_visit(object, header, remembered_set_note_slot, heap);
        count_hole(&found, object - WORD - position);
        found.bytes += bytes;
        found.objects++;
        position = object - WORD + bytes;
    }
    count_hole(&found, end - position);
    if (heap->marking)
        bitmap_copy(heap->marks, heap->live, start, end);
    heap_set_kind(heap, index, REGION_OLD);
    holes_offer_counted(heap, index, found);
    return found.bytes;
}

/* Makes young regions old as they are. All of them must go, so that no new old object points to a young one. */
static void tenure_job(void *context, UNUSED unsigned worker_id)
{
    tenuring *all = context;
    size_t bytes = 0;
    for (size_t next; (next = add_relaxed(all->next, 1)) < all->count;)
        bytes += tenure_region(all->parts->heap, all->regions[next], all->has_candidates);
    add_relaxed(all->bytes, bytes);
}

static size_t gather_regions(const parts *parts, const scavenge_order *order, uint32_t *regions)
{
    heap *heap = parts->heap;
    size_t count = load_relaxed(parts->young->region_count);
    memcpy(regions, parts->young->regions, count * sizeof *regions);
    young_forget(parts->young);
    for (size_t i = 0; i < count; i++)
        heap_set_kind(heap, regions[i], REGION_FROM_YOUNG);
    for (size_t i = 0; i < order->old_region_count; i++) {
        regions[count++] = order->old_regions[i];
        heap_set_kind(heap, order->old_regions[i], REGION_FROM_OLD);
        heap->regions[order->old_regions[i]].evacuations++;
    }
    for (size_t i = 0; i < count; i++)
        heap_forget_ambiguous_pins(heap, regions[i]);
    return count;
}

scavenge_result scavenge(const parts *parts, const scavenge_order *order, uint32_t *scratch)
{
    heap *heap = parts->heap;
    scavenge_result result = {0};
    uint64_t clock = os_now();
    size_t count = gather_regions(parts, order, scratch), stack_words = 0, promoted_in_place = 0;
    evacuation whole = {.parts = parts, .order = order};
    remembered_take(&parts->barrier->log, &whole.slots);
    if (order->promotes_everything) {
        tenuring all = {.parts = parts, .regions = scratch, .count = count, .has_candidates = order->has_candidates};
        workers_run(parts->workers, order->worker_count, order->wakes_workers, tenure_job, &all);
        promoted_in_place = load_relaxed(all.bytes);
        add_relaxed(heap->old_bytes, promoted_in_place);
        count = 0;
        result.tenured_large_bytes = young_large_tenure_all(heap);
    } else {
        young_large_begin_pause(heap);
        stack_words = pin_roots(&whole, count != 0);
    }
    result.roots_time = os_lap(&clock);

    workers_run(parts->workers, order->worker_count, order->wakes_workers, evacuate_job, &whole);
    result.workers_used = parts->workers->workers_used;
    remembered_add_distinct(&parts->barrier->log, &whole.to_retained);
    result.tenured_large_bytes +=
        young_large_judge(heap, order->large_freedom, order->large_are_due, order->most_large_pauses);
    size_t weak_entries = weak_after_evacuation(parts);
    result.copy_time = os_lap(&clock);

    for (size_t i = 0; i < count; i++)
        promoted_in_place += finish_region(parts, scratch[i]);
    if (young_large_free_dead(heap))
        remembered_drop_dead(&parts->barrier->log, heap);
    scavenge_tally *tally = &result.tally;
    memcpy(tally, (const void *)whole.tally, sizeof *tally);
    size_t survivor_bytes = 0;
    for (unsigned age = 0; age <= MAX_AGE; age++)
        survivor_bytes += tally->bytes_by_age[age];
    store_relaxed(parts->young->survivor_bytes, survivor_bytes);
    add_relaxed(heap->old_bytes, tally->young_bytes - survivor_bytes + tally->old_bytes);
    tally->promoted_bytes = tally->young_bytes - survivor_bytes + promoted_in_place;
    tally->slots += weak_entries;
    tally->stack_words = stack_words;
    result.finish_time = os_lap(&clock);
    return result;
}
