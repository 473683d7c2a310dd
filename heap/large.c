#include "heap/large.h"

#include "heap/commit.h"
#include "heap/run_search.h"

#include <string.h>

/* A span's word has its first page above its number of pages. */
enum { SPAN_COUNT_BITS = 16, LONGEST_SPAN = 256 };

static size_t page_of(const heap *heap, uintptr_t address)
{
    return (address - heap->start) / PAGE;
}

static size_t region_of_page(const heap *heap, size_t page)
{
    return page * PAGE >> heap->region_shift;
}

static size_t pages_of(uintptr_t object)
{
    return large_run_bytes(prefix_of(object)->bytes) / PAGE;
}

static uintptr_t object_at_page(const heap *heap, size_t page)
{
    return heap->start + page * PAGE + sizeof(large_prefix);
}

static void set_page_bits(heap *heap, size_t first, size_t count, bool used)
{
    for (size_t page = first; page < first + count; page++) {
        uint64_t *word = &heap->large_pages[page / 64], bit = (uint64_t)1 << page % 64;
        *word = used ? *word | bit : *word & ~bit;
    }
    for (size_t index = region_of_page(heap, first); !used && index <= region_of_page(heap, first + count - 1); index++)
        run_search_forget(heap, index);
}

static bool has_page_bit(const heap *heap, size_t page)
{
    return heap->large_pages[page / 64] >> page % 64 & 1;
}

static void publish_run(heap *heap, size_t first, size_t count, bool used)
{
    /* release: pairs with run_at, whose callers read the prefix. */
    for (size_t page = 0; page < count; page++)
        atomic_store_explicit(&heap->runs[first + page], used ? (uint32_t)page + 1 : 0, memory_order_release);
}

static uint32_t run_at(const heap *heap, size_t page)
{
    return atomic_load_explicit(&heap->runs[page], memory_order_acquire);
}

static bool take_region(heap *heap, size_t index)
{
    if (heap_kind(heap, index) == REGION_LARGE)
        return true;
    run_search_forget(heap, index);
    if (index < heap->region_count)
        return heap_claim_region(heap, index, REGION_LARGE);
    size_t lender = heap_take_region(heap, 0, REGION_LENT);
    if (lender != NO_REGION)
        mapping_discard((void *)heap_region_start(heap, lender), heap->region_bytes);
    heap->regions[index].lender = (uint32_t)lender;
    heap_set_kind(heap, index, REGION_LARGE);
    return true;
}

static bool is_used(const heap *heap, size_t index)
{
    size_t words = heap->region_bytes / PAGE / 64;
    uint64_t used = 0;
    for (size_t word = 0; word < words; word++)
        used |= heap->large_pages[index * words + word];
    return used != 0;
}

static void free_empty_regions(heap *heap, size_t first, size_t count)
{
    for (size_t index = region_of_page(heap, first); index <= region_of_page(heap, first + count - 1); index++) {
        if (is_used(heap, index) || heap_kind(heap, index) != REGION_LARGE)
            continue;
        if (index < heap->region_count) {
            heap_free_region(heap, index);
            continue;
        }
        mapping_discard((void *)heap_region_start(heap, index), heap->region_bytes);
        heap_set_kind(heap, index, REGION_FREE);
        if (heap->regions[index].lender != NO_LENDER)
            heap_free_region(heap, heap->regions[index].lender);
    }
}

static bool take_regions(heap *heap, size_t first, size_t count)
{
    for (size_t index = region_of_page(heap, first); index <= region_of_page(heap, first + count - 1); index++) {
        if (!take_region(heap, index)) {
            free_empty_regions(heap, first, count);
            return false;
        }
    }
    return true;
}

static bool commit_run(heap *heap, size_t first, size_t count)
{
    return heap_commit(heap, region_of_page(heap, first), region_of_page(heap, first + count - 1) + 1);
}

static size_t take_run_between(heap *heap, size_t count, size_t low, size_t high)
{
    /* A failed take means that another thread got a region first; the next search sees that. */
    for (size_t first; (first = run_search(heap, count, low, high, true)) != NO_PAGE;) {
        if (!commit_run(heap, first, count)) /* a lower run may be committed already */
            high = heap_gap_below(heap, region_of_page(heap, first + count - 1)) * (heap->region_bytes / PAGE);
        else if (take_regions(heap, first, count))
            return first;
    }
    return NO_PAGE;
}

static size_t take_run(heap *heap, size_t count, unsigned node, large_reach reach)
{
    size_t half = heap->max_bytes / PAGE, first = NO_PAGE;
    unsigned nodes = heap->machine->nodes;
    for (unsigned rank = 0; first == NO_PAGE && rank < nodes; rank++) {
        const heap_node *source = &heap->nodes[heap->machine->nearest[node][rank]];
        first = take_run_between(heap, count, page_of(heap, heap_region_start(heap, source->first)),
                                 page_of(heap, heap_region_start(heap, source->end)));
    }
    if (first == NO_PAGE && nodes > 1)
        first = take_run_between(heap, count, 0, half);
    if (first != NO_PAGE)
        return first;
    if (reach == LARGE_FIRST_HALF || (reach == LARGE_BORROWING && count * PAGE > heap_free_bytes(heap)))
        return NO_PAGE;
    /* Garbage stays in the top part, so that pins among it cannot break up what the last resort needs. */
    bool is_long = count > half / 4;
    first = run_search(heap, count, reach == LARGE_LAST_RESORT || is_long ? half : half + half / 2, 2 * half, true);
    return first != NO_PAGE && commit_run(heap, first, count) && take_regions(heap, first, count) ? first : NO_PAGE;
}

/* From the top of the span, as the search would. */
static size_t cut_from_span(heap *heap, _Atomic uint64_t *span, size_t count, unsigned node)
{
    for (uint64_t word = load_relaxed(*span); word % (1 << SPAN_COUNT_BITS) >= count;) {
        size_t first = (word >> SPAN_COUNT_BITS) + word % (1 << SPAN_COUNT_BITS) - count;
        if (heap->regions[region_of_page(heap, first)].node != node)
            break;
        SCHEDULE_POINT(CUTTING_TLAB);
        /* acquire: pairs with make_span, for the region's kind and all that the pages' last owner wrote. */
        if (atomic_compare_exchange_weak_explicit(span, &word, word - count, memory_order_acquire,
                                                  memory_order_relaxed))
            return first;
    }
    return NO_PAGE;
}

/* These three need the lock. */

/* Below a run of `count` pages. It is a multiple of that long, so that objects of one size leave no gaps. */
static void make_span(heap *heap, size_t shard, size_t end, size_t count)
{
    size_t first = end, pages = heap->region_bytes / PAGE;
    while (first % pages && end - first < LONGEST_SPAN && !has_page_bit(heap, first - 1))
        first--;
    first += (end - first) % count;
    if (end - first < 2 * count)
        return;
    set_page_bits(heap, first, end - first, true);
    shard_mask_add(&heap->with_large_span, shard);
    atomic_store_explicit(&heap->large_spans[shard].pages, first << SPAN_COUNT_BITS | (end - first),
                          memory_order_release); /* release: pairs with cut_from_span */
}

static void drop_spans(heap *heap, uint64_t shards)
{
    FOR_EACH_SHARD_IN (shard, shards) {
        uint64_t word = exchange_relaxed(heap->large_spans[shard].pages, 0); /* nobody has used what is left */
        size_t first = word >> SPAN_COUNT_BITS, count = word % (1 << SPAN_COUNT_BITS);
        if (count) {
            set_page_bits(heap, first, count, false);
            free_empty_regions(heap, first, count);
        }
    }
    store_relaxed(heap->with_large_span, load_relaxed(heap->with_large_span) & ~shards);
}

static size_t take_run_and_span(heap *heap, size_t shard, size_t count, unsigned node, large_reach reach)
{
    /* Beyond the first half room is short, and the caller may be a pause that goes on to compact. */
    drop_spans(heap, reach == LARGE_FIRST_HALF ? (uint64_t)1 << shard : load_relaxed(heap->with_large_span));
    size_t first = take_run(heap, count, node, reach);
    if (first == NO_PAGE && load_relaxed(heap->with_large_span)) {
        drop_spans(heap, load_relaxed(heap->with_large_span));
        first = take_run(heap, count, node, reach);
    }
    if (first == NO_PAGE)
        return NO_PAGE;
    set_page_bits(heap, first, count, true);
    if (reach == LARGE_FIRST_HALF)
        make_span(heap, shard, first, count);
    return first;
}

void large_drop_spans(heap *heap)
{
    ASSERT_IN(WORLD_STOPPED);
    if (!load_relaxed(heap->with_large_span))
        return;
    pthread_mutex_lock(&heap->large_lock);
    drop_spans(heap, load_relaxed(heap->with_large_span));
    pthread_mutex_unlock(&heap->large_lock);
}

uintptr_t large_allocate(heap *heap, size_t bytes, unsigned node, large_reach reach)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    size_t count = large_run_bytes(bytes) / PAGE, shard = shard_current(SHARDS);
    size_t first = cut_from_span(heap, &heap->large_spans[shard].pages, count, node);
    if (first == NO_PAGE) {
        pthread_mutex_lock(&heap->large_lock);
        first = take_run_and_span(heap, shard, count, node, reach);
        pthread_mutex_unlock(&heap->large_lock);
    }
    if (first == NO_PAGE)
        return 0;
    uintptr_t object = object_at_page(heap, first);
    *prefix_of(object) = (large_prefix){.bytes = round_up(bytes, WORD),
                                        .hash = hash_mix(add_relaxed(heap->large_serial, 1) + 1),
                                        .marked = heap->epoch,
                                        .header = LULL_BYTES_HEADER_};
    add_relaxed(heap->large_bytes, count * PAGE);
    publish_run(heap, first, count, true);
    return object;
}

static bool is_allocated(const heap *heap, uintptr_t object)
{
    return load_relaxed(prefix_of(object)->marked) >= heap->live_epoch;
}

uintptr_t large_object_of(const heap *heap, uintptr_t address)
{
    uintptr_t object = heap_large_around(heap, address);
    return object && is_allocated(heap, object) ? object : 0;
}

uintptr_t large_object_containing(const heap *heap, uintptr_t address)
{
    uintptr_t object = large_object_of(heap, address);
    return object && address >= object - WORD && address < object + prefix_of(object)->bytes ? object : 0;
}

uintptr_t large_next_object(const heap *heap, uintptr_t from, uintptr_t to)
{
    for (size_t page = page_of(heap, round_up(from, PAGE)); page < page_of(heap, to); page++)
        if (run_at(heap, page) == 1)
            return object_at_page(heap, page);
    return 0;
}

static void free_object(heap *heap, uintptr_t object)
{
    size_t first = page_of(heap, object), count = pages_of(object);
    publish_run(heap, first, count, false);
    set_page_bits(heap, first, count, false);
    heap_poison(heap, object, prefix_of(object)->bytes);
    if (header_of(object) == PLAIN_HEADER)
        sub_relaxed(heap->plain.scanned_bytes, count * PAGE);
    sub_relaxed(heap->large_bytes, count * PAGE);
    free_empty_regions(heap, first, count);
}

void large_free(heap *heap, uintptr_t object)
{
    ASSERT_IN(WORLD_STOPPED);
    pthread_mutex_lock(&heap->large_lock);
    free_object(heap, object);
    pthread_mutex_unlock(&heap->large_lock);
}

size_t large_sweep_region(heap *heap, size_t index)
{
    ASSERT_IN(IN_SLICE | WORLD_STOPPED);
    size_t live = 0;
    pthread_mutex_lock(&heap->large_lock);
    FOR_EACH_LARGE_OBJECT (object, heap, heap_region_start(heap, index), heap_region_end(heap, index)) {
        _Atomic uint64_t *marked = &prefix_of(object)->marked;
        if (header_is_plain(header_of(object)) &&
            (load_relaxed(*marked) == heap->live_epoch || load_relaxed(*marked) == STICKY_EPOCH))
            store_relaxed(*marked, heap->plain.marks_stick ? STICKY_EPOCH : heap->live_epoch);
        if (!is_allocated(heap, object))
            free_object(heap, object);
        else if (!load_relaxed(prefix_of(object)->young))
            live += pages_of(object) * PAGE;
    }
    pthread_mutex_unlock(&heap->large_lock);
    return live;
}

void large_clear_sticky_marks(heap *heap, size_t index)
{
    pthread_mutex_lock(&heap->large_lock);
    FOR_EACH_LARGE_OBJECT (object, heap, heap_region_start(heap, index), heap_region_end(heap, index))
        if (load_relaxed(prefix_of(object)->marked) == STICKY_EPOCH)
            store_relaxed(prefix_of(object)->marked, heap->live_epoch);
    pthread_mutex_unlock(&heap->large_lock);
}

size_t large_release_unused(heap *heap, size_t index)
{
    ASSERT_IN(IN_SLICE);
    size_t released = 0, end = page_of(heap, heap_region_end(heap, index));
    pthread_mutex_lock(&heap->large_lock);
    for (size_t page = page_of(heap, heap_region_start(heap, index));
         page < end && heap_kind(heap, index) == REGION_LARGE; page++) {
        size_t first = page;
        while (page < end && !has_page_bit(heap, page))
            page++;
        mapping_release((void *)(heap->start + first * PAGE), (page - first) * PAGE);
        released += (page - first) * PAGE;
    }
    pthread_mutex_unlock(&heap->large_lock);
    if (released)
        region_set_remove(heap->touched, index);
    return released;
}

/* The last object that starts below the page, or 0. */
static uintptr_t previous_object(const heap *heap, size_t page)
{
    while (page > 0) {
        size_t index = region_of_page(heap, --page);
        if (heap_kind(heap, index) != REGION_LARGE)
            page = page_of(heap, heap_region_start(heap, index));
        else if (run_at(heap, page))
            return object_at_page(heap, page + 1 - run_at(heap, page));
    }
    return 0;
}

/* Lets the objects of the second half move into its free regions, which get their lenders afterwards. */
static void open_second_half(heap *heap)
{
    bool is_above_an_object = false;
    for (size_t index = heap->region_count; index < 2 * heap->region_count; index++) {
        if (heap_kind(heap, index) == REGION_LARGE) {
            is_above_an_object = true;
        } else if (is_above_an_object && heap_kind(heap, index) == REGION_FREE && heap_is_committed(heap, index)) {
            heap->regions[index].lender = NO_LENDER;
            heap_set_kind(heap, index, REGION_LARGE);
        }
    }
}

/* From the regions of the second half that have been vacated to those that are used and have none. */
static void pass_on_lenders(heap *heap)
{
    size_t end = 2 * heap->region_count, taker = heap->region_count;
    for (size_t giver = heap->region_count; giver < end; giver++) {
        uint32_t *lender = &heap->regions[giver].lender;
        if (heap_kind(heap, giver) != REGION_LARGE || is_used(heap, giver) || *lender == NO_LENDER)
            continue;
        while (taker < end && !(is_used(heap, taker) && heap->regions[taker].lender == NO_LENDER))
            taker++;
        if (taker == end)
            return;
        heap->regions[taker].lender = *lender;
        *lender = NO_LENDER;
    }
}

void large_plan_moves(heap *heap)
{
    open_second_half(heap);
    size_t half = heap->max_bytes / PAGE, ceiling = 2 * half;
    for (uintptr_t object = previous_object(heap, ceiling); object;
         object = previous_object(heap, page_of(heap, object))) {
        size_t first = page_of(heap, object), count = pages_of(object);
        if (prefix_of(object)->fixed || header_of(object) & HEADER_RETAINED)
            continue;
        if (first < half)
            ceiling = MIN(ceiling, half);
        set_page_bits(heap, first, count, false);
        size_t destination = run_search(heap, count, first, MAX(ceiling, first + count), false);
        set_page_bits(heap, destination, count, true);
        prefix_of(object)->destination = destination == first ? 0 : object_at_page(heap, destination);
        ceiling = destination; /* keeps the order, so that each move overwrites only what has moved already */
    }
}

void large_move(heap *heap)
{
    size_t end = heap->reserved_bytes / PAGE;
    for (uintptr_t object = previous_object(heap, end); object; object = previous_object(heap, page_of(heap, object))) {
        uintptr_t destination = prefix_of(object)->destination;
        if (!destination)
            continue;
        size_t first = page_of(heap, object), count = pages_of(object);
        prefix_of(object)->destination = 0;
        publish_run(heap, first, count, false);
        memmove(prefix_of(destination), prefix_of(object), sizeof(large_prefix) + prefix_of(object)->bytes);
        heap_poison(heap, (uintptr_t)prefix_of(object), MIN(count * PAGE, destination - object));
        publish_run(heap, page_of(heap, destination), count, true);
    }
    pass_on_lenders(heap);
    free_empty_regions(heap, 0, end);
}
