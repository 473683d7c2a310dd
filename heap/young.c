#include "heap/young.h"

#include "support/metadata.h"

#include <string.h>

#define SMALLEST_GAP ((size_t)512)

/* A node's span is one word: its start, in words from the heap's, above its length in words. */
enum { SPAN_LENGTH_BITS = 24 };

typedef struct span {
    uintptr_t start;
    size_t bytes;
} span;

static uint64_t pack_span(const heap *heap, span rest)
{
    return (rest.start - heap->start) / WORD << SPAN_LENGTH_BITS | rest.bytes / WORD;
}

static span unpack_span(const heap *heap, uint64_t word)
{
    return (span){heap->start + (word >> SPAN_LENGTH_BITS) * WORD, word % (1 << SPAN_LENGTH_BITS) * WORD};
}

bool young_init(young *young, heap *heap)
{
    young->heap = heap;
    for (unsigned node = 0; node < MAX_NODES; node++)
        pthread_mutex_init(&young->nodes[node].lock, NULL);
    young->regions = metadata_allocate(heap->region_count * sizeof *young->regions);
    return young->regions != NULL;
}

size_t young_take_region(young *young, unsigned node, region_kind kind)
{
    size_t index = heap_take_region(young->heap, node, kind);
    if (index != NO_REGION)
        young->regions[add_relaxed(young->region_count, 1)] = (uint32_t)index;
    return index;
}

static void record_block_offsets(heap *heap, uintptr_t from, uintptr_t to, uintptr_t header)
{
    for (uintptr_t page = round_up(from, PAGE); page < to; page += PAGE)
        heap->block_offsets[(page - heap->start) / PAGE] = (uint32_t)(page - header);
}

void young_fill(heap *heap, uintptr_t start, uintptr_t end)
{
    if (start == end)
        return;
    header_set(start + WORD, (end - start) / WORD << SIZE_SHIFT | HEADER_FILLER);
    record_block_offsets(heap, start, end, start);
}

void young_extend(heap *heap, tlab *tlab, uintptr_t cursor, uintptr_t needed_end, bool zero)
{
    uintptr_t from = tlab->ready, to = MIN(round_up(needed_end, YOUNG_STEP), tlab->end);
    if (to <= from)
        return;
    record_block_offsets(heap, from, to, cursor);
    if (zero)
        memset((void *)from, 0, to - from);
    tlab->ready = to;
}

/* With the node's lock. Empty if there is no room. */
static span next_span(young *young, eden_node *eden, unsigned node)
{
    if (eden->gaps && !heap_is_quarantining(young->heap)) {
        span gap = {eden->gaps, header_stride(header_of(eden->gaps + WORD))};
        sub_relaxed(young->gap_bytes, gap.bytes);
        eden->gaps = *(uintptr_t *)(gap.start + WORD);
        return gap;
    }
    size_t index = young_take_region(young, node, REGION_EDEN);
    return index == NO_REGION ? (span){0} : (span){heap_region_start(young->heap, index), young->heap->region_bytes};
}

/* Replaces the node's span unless it has `needed` bytes by now. False if there is nothing to replace it with.
 * The first one that a request drops counts as used, so that a budget of whole regions ends with one. Any further ones
 * are gaps, of which there may be more than the budget. */
static bool renew_span(young *young, eden_node *eden, unsigned node, size_t needed, bool is_first)
{
    heap *heap = young->heap;
    pthread_mutex_lock(&eden->lock);
    bool suffices = unpack_span(heap, load_relaxed(eden->span)).bytes >= needed;
    span fresh = suffices ? (span){0} : next_span(young, eden, node);
    if (fresh.bytes) {
        SCHEDULE_POINT(CUTTING_TLAB);
        /* release: pairs with cut_tlab, for the region's kind and all that its last owner wrote. */
        span rest =
            unpack_span(heap, atomic_exchange_explicit(&eden->span, pack_span(heap, fresh), memory_order_release));
        young_fill(heap, rest.start, rest.start + rest.bytes);
        add_relaxed(young->eden_bytes, is_first ? rest.bytes : 0);
    }
    pthread_mutex_unlock(&eden->lock);
    return suffices || fresh.bytes;
}

/* Returns the TLAB's start, or 0 if the span is too short. */
static uintptr_t cut_tlab(const heap *heap, eden_node *eden, size_t needed, size_t wanted, tlab *into)
{
    uint64_t word = load_relaxed(eden->span);
    for (span rest; (rest = unpack_span(heap, word)).bytes >= needed;) {
        size_t bytes = rest.bytes < wanted + SMALLEST_GAP ? rest.bytes : wanted;
        uint64_t shorter = pack_span(heap, (span){rest.start + bytes, rest.bytes - bytes});
        SCHEDULE_POINT(CUTTING_TLAB);
        /* acquire: pairs with renew_span. */
        if (atomic_compare_exchange_weak_explicit(&eden->span, &word, shorter, memory_order_acquire,
                                                  memory_order_relaxed)) {
            *into = (tlab){rest.start, rest.start + bytes};
            return rest.start;
        }
    }
    return 0;
}

static uintptr_t take_from_node(young *young, unsigned node, size_t needed, size_t wanted, tlab *into)
{
    /* A thread that allocates much takes whole regions. */
    heap *heap = young->heap;
    bool whole = wanted >= heap->region_bytes && !load_relaxed(young->gap_bytes);
    size_t index = whole ? young_take_region(young, node, REGION_EDEN) : NO_REGION;
    if (index != NO_REGION) {
        *into = (tlab){heap_region_start(heap, index), heap_region_end(heap, index)};
        return into->ready;
    }
    eden_node *eden = &young->nodes[node];
    for (bool is_first = true;; is_first = false) {
        uintptr_t start = cut_tlab(heap, eden, needed, wanted, into);
        if (start || !renew_span(young, eden, node, needed, is_first))
            return start;
    }
}

uintptr_t young_take_eden(young *young, unsigned node, size_t needed, size_t wanted, tlab *into)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    const topology *machine = young->heap->machine;
    for (unsigned rank = 0; rank < machine->nodes; rank++) {
        uintptr_t start = take_from_node(young, machine->nearest[node][rank], needed, MAX(needed, wanted), into);
        if (start) {
            add_relaxed(young->eden_bytes, into->end - start);
            add_relaxed(young->heap->nodes[heap_region_of(young->heap, start)->node].allocated_bytes,
                        into->end - start);
            return start;
        }
    }
    return 0;
}

void young_make_parsable(young *young)
{
    for (eden_node *eden = young->nodes; eden < young->nodes + young->heap->machine->nodes; eden++) {
        span rest = unpack_span(young->heap, load_relaxed(eden->span));
        young_fill(young->heap, rest.start, rest.start + rest.bytes);
    }
}

void young_forget(young *young)
{
    ASSERT_IN(WORLD_STOPPED);
    for (eden_node *eden = young->nodes; eden < young->nodes + young->heap->machine->nodes; eden++) {
        store_relaxed(eden->span, 0);
        eden->gaps = 0;
    }
    store_relaxed(young->region_count, 0);
    store_relaxed(young->eden_bytes, 0);
    store_relaxed(young->kept_bytes, 0);
    store_relaxed(young->survivor_bytes, 0);
    store_relaxed(young->gap_bytes, 0);
}

static void keep_gap(young *young, uintptr_t start, uintptr_t end)
{
    heap_poison(young->heap, start, end - start);
    young_fill(young->heap, start, end);
    if (end - start < SMALLEST_GAP)
        return;
    eden_node *eden = &young->nodes[heap_region_of(young->heap, start)->node];
    /* relaxed: several workers may add gaps, but none is taken before the pause ends. */
    *(uintptr_t *)(start + WORD) = __atomic_exchange_n(&eden->gaps, start, __ATOMIC_RELAXED);
    add_relaxed(young->gap_bytes, end - start);
}

void young_keep_region(young *young, size_t index)
{
    ASSERT_IN(WORLD_STOPPED);
    heap *heap = young->heap;
    uintptr_t position = heap_region_start(heap, index), end = heap_region_end(heap, index);
    size_t kept = 0;
    FOR_EACH_OBJECT (object, heap->marks, position, end) {
        size_t bytes = header_bytes(header_of(object));
        keep_gap(young, position, object - WORD);
        position = object - WORD + bytes;
        record_block_offsets(heap, object - WORD, position, object - WORD);
        kept += bytes;
    }
    keep_gap(young, position, end);
    add_relaxed(young->kept_bytes, kept);
    heap_set_kind(heap, index, REGION_EDEN);
    young->regions[add_relaxed(young->region_count, 1)] = (uint32_t)index;
}
