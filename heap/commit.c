#include "heap/commit.h"

#define SMALLEST_STEP (4 * MIB)

enum { COMMITTED_PER_STEP = 8, COMMITTED_PER_QUEUE_BYTE = 16, PARTS = 6 };

typedef struct part {
    void *start;
    size_t bytes;
    reservation_kind kind;
} part;

static heap_node *node_of(const heap *heap, size_t index)
{
    return (heap_node *)(index < heap->region_count ? &heap->nodes[heap->regions[index].node] : &heap->overflow);
}

/* All of it or none. */
static bool commit_regions(heap *heap, size_t first, size_t end)
{
    uintptr_t start = heap_region_start(heap, first);
    size_t bytes = (end - first) << heap->region_shift, page = (start - heap->start) / PAGE;
    const part parts[PARTS] = {
        {(void *)start, bytes, RESERVE_HEAP},
        {(void *)bitmap_word(heap->bitmaps[0], start), bytes / BITMAP_SPAN * WORD, RESERVE_READABLE},
        {(void *)bitmap_word(heap->bitmaps[1], start), bytes / BITMAP_SPAN * WORD, RESERVE_READABLE},
        {heap_plain_block(heap, start), bytes / PLAIN_BLOCK * sizeof(plain_block), RESERVE_READABLE},
        {heap->block_offsets + page, bytes / PAGE * sizeof *heap->block_offsets, RESERVE_READABLE},
        {(void *)(heap->runs + page), bytes / PAGE * sizeof *heap->runs, RESERVE_READABLE}};
    size_t done = 0;
    while (done < PARTS && mapping_commit(parts[done].start, parts[done].bytes))
        done++;
    /* An allocation can fail, but a collection cannot: the heap must not take the last memory from its queues. */
    size_t queue_bytes = MIN((heap->committed_bytes + bytes) / COMMITTED_PER_QUEUE_BYTE, heap->queues->bytes);
    if (done == PARTS && extent_commit(heap->queues, queue_bytes)) {
        heap->committed_bytes += bytes;
        return true;
    }
    while (done--)
        mapping_withdraw(parts[done].start, parts[done].bytes, parts[done].kind);
    return false;
}

/* With the lock: moves one end of the gap past [first, end), and by at least `step` regions. */
static bool narrow_gap(heap *heap, heap_node *node, size_t first, size_t end, size_t step)
{
    size_t low = load_relaxed(node->gap_first), high = load_relaxed(node->gap_end);
    size_t unit = MAX(HUGE_PAGE >> heap->region_shift, 1);
    if (end <= low || first >= high || low == high)
        return true;
    bool from_below = less_or_zero(first, low) <= less_or_zero(high, end);
    if (from_below)
        high = MIN(round_up(MAX(end, low + step), unit), high);
    else
        low = MAX(MIN(first, less_or_zero(high, step)) / unit * unit, low);
    if (!commit_regions(heap, low, high))
        return false;
    /* release: whoever sees the narrower gap finds the access changed. */
    atomic_store_explicit(from_below ? &node->gap_first : &node->gap_end, from_below ? high : low,
                          memory_order_release);
    return true;
}

static bool commit_in_node(heap *heap, heap_node *node, size_t first, size_t end)
{
    /* acquire: pairs with narrow_gap. */
    size_t low = atomic_load_explicit(&node->gap_first, memory_order_acquire);
    size_t high = atomic_load_explicit(&node->gap_end, memory_order_acquire);
    if (MAX(first, low) >= MIN(end, high))
        return true;
    pthread_mutex_lock(&heap->commit_lock);
    size_t step = MAX(heap->committed_bytes / COMMITTED_PER_STEP, SMALLEST_STEP) >> heap->region_shift;
    bool committed = narrow_gap(heap, node, first, end, step) || narrow_gap(heap, node, first, end, 0);
    static bool has_warned;
    if (!committed && !has_warned)
        error_warn("the kernel refuses to let the heap grow past %zu MiB, whatever -Xmx allows: raise `ulimit -d`, or "
                   "the system's limit on overcommit",
                   heap->committed_bytes / MIB);
    has_warned |= !committed;
    pthread_mutex_unlock(&heap->commit_lock);
    return committed;
}

bool heap_commit(heap *heap, size_t first, size_t end)
{
    for (; first < end; first = node_of(heap, first)->end)
        if (!commit_in_node(heap, node_of(heap, first), first, end))
            return false;
    return true;
}

size_t heap_next_committed(const heap *heap, size_t index)
{
    while (index < heap->overflow.end) {
        const heap_node *node = node_of(heap, index);
        /* acquire: pairs with narrow_gap. */
        size_t high = atomic_load_explicit(&node->gap_end, memory_order_acquire);
        if (index >= high || index < atomic_load_explicit(&node->gap_first, memory_order_acquire))
            break;
        index = high;
    }
    return index;
}

size_t heap_gap_below(const heap *heap, size_t index)
{
    size_t found = 0;
    for (size_t first = 0; first <= index; first = node_of(heap, first)->end) {
        size_t low = load_relaxed(node_of(heap, first)->gap_first);
        if (low <= index && low < load_relaxed(node_of(heap, first)->gap_end))
            found = low;
    }
    return found;
}

size_t heap_walk_committed(const heap *heap, _Atomic size_t *cursor)
{
    /* relaxed: this only shares out the regions. */
    for (size_t seen = load_relaxed(*cursor);;) {
        size_t index = heap_next_committed(heap, seen);
        if (cas_relaxed(*cursor, &seen, index + 1))
            return index;
    }
}
