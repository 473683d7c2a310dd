#include "heap/heap.h"

#include "heap/commit.h"
#include "heap/young_large.h"

#include <string.h>

#define QUARANTINE_BYTES (32 * MIB)

static unsigned char barrier_table[LULL_GRANULE_MASK_ + 1];
unsigned char *const lull_barrier_table_v1_ = barrier_table;

/* Hands out the next part of the tables; with no memory yet, only measures. */
static void *carve(heap *heap, size_t bytes)
{
    uintptr_t part = (uintptr_t)heap->tables + heap->table_bytes;
    heap->table_bytes += round_up(bytes, PAGE);
    return (void *)part;
}

/* Those from `kinds` on are small, and committed whole. */
static void carve_tables(heap *heap)
{
    size_t regions = heap->reserved_bytes >> heap->region_shift, pages = heap->reserved_bytes / PAGE;
    size_t bitmap_bytes = heap->reserved_bytes / BITMAP_SPAN * WORD + WORD;
    heap->table_bytes = 0;
    heap->live = bitmap_over(carve(heap, bitmap_bytes), heap->start);
    heap->marks = bitmap_over(carve(heap, bitmap_bytes), heap->start);
    heap->bitmaps[0] = heap->live;
    heap->bitmaps[1] = heap->marks;
    heap->block_offsets = carve(heap, pages * sizeof *heap->block_offsets);
    heap->runs = carve(heap, pages * sizeof *heap->runs);
    heap->plain.blocks = carve(heap, (heap->reserved_bytes / PLAIN_BLOCK + 1) * sizeof(plain_block));
    heap->kinds = carve(heap, regions);
    heap->old_since = carve(heap, regions * sizeof *heap->old_since);
    heap->regions = carve(heap, regions * sizeof *heap->regions);
    heap->large_pages = carve(heap, pages / 8);
    heap->too_long_in_group = carve(heap, (regions / 64 + 1) * sizeof *heap->too_long_in_group);
    heap->young_large = carve(heap, sizeof *heap->young_large);
    heap->free.words = carve(heap, regions / 8 + WORD);
    heap->scanned.words = carve(heap, regions / 8 + WORD);
    heap->backed.words = carve(heap, regions / 8 + WORD);
    heap->touched.words = carve(heap, regions / 8 + WORD);
    heap->old_with_holes.words = carve(heap, regions / 8 + WORD);
    heap->fixed_with_holes.words = carve(heap, regions / 8 + WORD);
}

static void set_range(heap_node *node, size_t first, size_t end)
{
    store_relaxed(node->gap_first, node->first = first);
    store_relaxed(node->gap_end, node->end = end);
}

static void divide_among_nodes(heap *heap)
{
    unsigned nodes = heap->machine->nodes;
    for (unsigned index = 0; index < nodes; index++) {
        heap_node *node = &heap->nodes[index];
        set_range(node, heap->region_count * index / nodes, heap->region_count * (index + 1) / nodes);
        store_relaxed(node->frontier, node->first);
        topology_bind_memory(heap->machine, index, (void *)heap_region_start(heap, node->first),
                             (node->end - node->first) << heap->region_shift);
        for (size_t member = node->first; index && member < node->end; member++)
            heap->regions[member].node = (uint8_t)index;
    }
    for (size_t index = 0; index < heap->region_count; index += 64)
        store_relaxed(heap->free.words[index / 64], UINT64_MAX >> less_or_zero(index + 64, heap->region_count));
    store_relaxed(heap->free_regions, heap->region_count);
    set_range(&heap->overflow, heap->region_count, 2 * heap->region_count);
}

bool heap_init(heap *heap, const topology *machine, size_t max_bytes, size_t region_bytes)
{
    heap->machine = machine;
    heap->max_bytes = max_bytes;
    heap->reserved_bytes = 2 * max_bytes;
    heap->region_bytes = region_bytes;
    heap->region_shift = (unsigned)__builtin_ctzll(region_bytes);
    heap->region_count = max_bytes / region_bytes;
    heap->epoch = heap->mark_epoch = heap->live_epoch = 1;
    pthread_mutex_init(&heap->large_lock, NULL);
    pthread_mutex_init(&heap->commit_lock, NULL);

    /* A page more, so that a pointer one past the last object is not a pointer into somebody else's memory. */
    heap->start = (uintptr_t)mapping_reserve(heap->reserved_bytes + PAGE, RESERVE_HEAP, "the heap");
    if (!heap->start)
        return false;
    carve_tables(heap);
    heap->tables = mapping_reserve(heap->table_bytes, RESERVE_READABLE, "the heap's tables");
    if (!heap->tables)
        return false;
    carve_tables(heap);
    if (!mapping_commit((void *)heap->kinds, (uintptr_t)heap->tables + heap->table_bytes - (uintptr_t)heap->kinds))
        return error_set("Could not commit memory for the heap's tables: lower -Xmx, or raise `ulimit -d`.");
    divide_among_nodes(heap);
    return true;
}

void heap_destroy(heap *heap)
{
    for (size_t index = 0; index < load_relaxed(heap->region_end); index++)
        if (heap_kind(heap, index) != REGION_FREE)
            heap_set_kind(heap, index, REGION_FREE);
    mapping_free(heap->tables, heap->table_bytes);
    mapping_free((void *)heap->start, heap->reserved_bytes + PAGE);
}

void heap_advise_huge_pages(heap *heap, bool wanted)
{
    mapping_advise_huge_pages((void *)heap->start, wanted ? heap->max_bytes : heap->reserved_bytes, wanted);
}

/* The node's lowest free regions are the ones that will be taken next. */
static void commit_node(heap *heap, const heap_node *node, size_t count)
{
    size_t end = node->first;
    for (size_t index; count-- && (index = region_set_find(heap->free, end, node->end)) != NO_REGION;)
        end = index + 1;
    heap_commit(heap, node->first, end);
}

static void touch_region(heap *heap, size_t index, bool is_for_plain)
{
    if (region_set_has(heap->touched, index) || !heap_is_committed(heap, index))
        return;
    uintptr_t start = heap_region_start(heap, index);
    mapping_touch((void *)start, heap->region_bytes);
    if (is_for_plain) {
        mapping_touch(heap_plain_block(heap, start), heap->region_bytes / PLAIN_BLOCK * sizeof(plain_block));
    } else {
        mapping_touch((void *)bitmap_word(heap->bitmaps[0], start), heap->region_bytes / BITMAP_SPAN * WORD);
        mapping_touch((void *)bitmap_word(heap->bitmaps[1], start), heap->region_bytes / BITMAP_SPAN * WORD);
    }
    region_set_add(heap->touched, index);
    heap_set_backed(heap, index, true);
}

static void touch_node(heap *heap, const heap_node *node, size_t count)
{
    for (size_t index = node->first; count-- && (index = region_set_find(heap->free, index, node->end)) != NO_REGION;
         index++)
        touch_region(heap, index, false);
}

void heap_touch_neighbours(heap *heap, size_t index, bool downward)
{
    for (size_t bytes = 0; bytes <= HUGE_PAGE; bytes += heap->region_bytes) {
        index += downward ? SIZE_MAX : 1;
        if (index >= heap->region_count || !region_set_has(heap->free, index))
            return;
        touch_region(heap, index, true);
    }
}

static size_t regions_per_node(const heap *heap, size_t bytes)
{
    return round_up(bytes / heap->machine->nodes, heap->region_bytes) >> heap->region_shift;
}

void heap_commit_next(heap *heap, size_t bytes)
{
    for (heap_node *node = heap->nodes; node < heap->nodes + heap->machine->nodes; node++)
        commit_node(heap, node, regions_per_node(heap, bytes));
}

void heap_touch(heap *heap, size_t bytes)
{
    for (heap_node *node = heap->nodes; node < heap->nodes + heap->machine->nodes; node++)
        touch_node(heap, node, regions_per_node(heap, bytes));
}

void heap_touch_ahead(heap *heap, size_t bytes)
{
    for (heap_node *node = heap->nodes; node < heap->nodes + heap->machine->nodes; node++) {
        if (load_relaxed(node->frontier) > node->first) {
            commit_node(heap, node, (bytes >> heap->region_shift) + 1);
            touch_node(heap, node, (bytes >> heap->region_shift) + 1);
        }
    }
}

/* release here and acquire in region_set_remove: a region's next owner sees all that its last one wrote. */
bool region_set_add(region_set set, size_t index)
{
    uint64_t bit = (uint64_t)1 << index % 64;
    return !(atomic_fetch_or_explicit(&set.words[index / 64], bit, memory_order_release) & bit);
}

bool region_set_remove(region_set set, size_t index)
{
    uint64_t bit = (uint64_t)1 << index % 64;
    return atomic_fetch_and_explicit(&set.words[index / 64], ~bit, memory_order_acquire) & bit;
}

size_t region_set_find(region_set set, size_t from, size_t to)
{
    for (; from < to; from = (from | 63) + 1) {
        /* acquire: pairs with region_set_add, for the figures of a region that has just been offered. */
        uint64_t bits = atomic_load_explicit(&set.words[from / 64], memory_order_acquire) >> from % 64;
        if (bits) {
            from += (size_t)__builtin_ctzll(bits);
            return from < to ? from : NO_REGION;
        }
    }
    return NO_REGION;
}

/* relaxed: a high-water mark publishes nothing else. */
static void raise_to(_Atomic size_t *mark, size_t value)
{
    size_t seen = load_relaxed(*mark);
    while (seen < value &&
           !atomic_compare_exchange_weak_explicit(mark, &seen, value, memory_order_relaxed, memory_order_relaxed))
        continue;
}

region_kind heap_kind_if_old(const heap *heap, size_t index, uint64_t epoch)
{
    /* acquire: pairs with heap_set_kind. */
    region_kind kind = (region_kind)atomic_load_explicit(&heap->kinds[index], memory_order_acquire);
    return heap_was_old(heap, index, epoch) ? kind : REGION_FREE;
}

static void set_barrier(const heap *heap, size_t index, bool is_slow)
{
    /* relaxed: nobody can store into the region before an object in it is published. */
    for (uintptr_t granule = heap_region_start(heap, index) >> LULL_GRANULE_SHIFT_;
         granule < heap_region_end(heap, index) >> LULL_GRANULE_SHIFT_; granule++)
        __atomic_store_n(&barrier_table[granule & LULL_GRANULE_MASK_], is_slow, __ATOMIC_RELAXED);
}

void heap_set_kind(heap *heap, size_t index, region_kind kind)
{
    bool old = kind_has(kind, IS_TENURED);
    raise_to(&heap->region_end, index + 1);
    /* release: whoever acquires the new kind cannot read the `old_since` of the region's previous life. */
    atomic_store_explicit(&heap->kinds[index], (uint8_t)kind, memory_order_release);
    if (heap->shadow)
        set_barrier(heap, index, heap_stores_slowly(heap, kind));
    if (old == (load_relaxed(heap->old_since[index]) != 0))
        return;
    if (!old && region_set_has(heap->scanned, index))
        region_set_remove(heap->scanned, index);
    /* Small plain objects are born unmarked, so a marking that is under way must decide about them. */
    bool has_blocks = kind_has(kind, HAS_BLOCKS);
    store_relaxed(heap->old_since[index], !old ? 0 : has_blocks && heap->marking ? heap->mark_epoch - 1 : heap->epoch);
    set_barrier(heap, index, heap_stores_slowly(heap, kind));
}

void heap_set_backed(heap *heap, size_t index, bool backed)
{
    if (backed && !region_set_has(heap->backed, index) && region_set_add(heap->backed, index))
        add_relaxed(heap->backed_regions, 1);
    if (!backed && region_set_remove(heap->backed, index))
        sub_relaxed(heap->backed_regions, 1);
}

bool heap_claim_region(heap *heap, size_t index, region_kind kind)
{
    if (!heap_commit(heap, index, index + 1) || !region_set_remove(heap->free, index))
        return false;
    sub_relaxed(heap->free_regions, 1);
    heap_set_backed(heap, index, true);
    heap_set_kind(heap, index, kind);
    return true;
}

/* Goes round the node's lowest free regions, so that one that has been freed stays poisoned for a while. relaxed: any
 * free region would do. */
static size_t take_in_turn(heap *heap, heap_node *source, region_kind kind)
{
    size_t round = MAX(MIN(QUARANTINE_BYTES >> heap->region_shift, (source->end - source->first) / 4), 1);
    size_t from = add_relaxed(source->turns, 1) % round ? load_relaxed(source->next_in_turn) : 0;
    size_t index = region_set_find(heap->free, MAX(from, source->first), source->end);
    if (index == NO_REGION || !heap_claim_region(heap, index, kind))
        return NO_REGION;
    store_relaxed(source->next_in_turn, index + 1);
    raise_to(&source->frontier, index + 1);
    return index;
}

size_t heap_take_region(heap *heap, unsigned node, region_kind kind)
{
    size_t in_turn = heap_is_quarantining(heap) && kind_has(kind, IS_YOUNG)
                         ? take_in_turn(heap, &heap->nodes[node], kind)
                         : NO_REGION;
    if (in_turn != NO_REGION)
        return in_turn;
    for (unsigned rank = 0; rank < heap->machine->nodes; rank++) {
        heap_node *source = &heap->nodes[heap->machine->nearest[node][rank]];
        for (size_t index = source->first; (index = region_set_find(heap->free, index, source->end)) != NO_REGION;) {
            if (heap_claim_region(heap, index, kind)) {
                raise_to(&source->frontier, index + 1);
                return index;
            }
            index = MIN(heap_next_committed(heap, index), source->end); /* the kernel may have refused */
        }
    }
    return NO_REGION;
}

static size_t take_highest_of(heap *heap, unsigned node, region_kind kind, region_set among)
{
    for (unsigned rank = 0; rank < heap->machine->nodes; rank++) {
        const heap_node *source = &heap->nodes[heap->machine->nearest[node][rank]];
        for (size_t end = source->end; end > source->first; end = (end - 1) & ~(size_t)63) {
            size_t word = (end - 1) / 64;
            uint64_t free = (load_relaxed(heap->free.words[word]) & load_relaxed(among.words[word]))
                            << (63 - (end - 1) % 64);
            size_t index = end - 1 - (size_t)__builtin_clzll(free | 1);
            if (free && index >= source->first && heap_claim_region(heap, index, kind))
                return index;
        }
    }
    return NO_REGION;
}

size_t heap_take_highest_region(heap *heap, unsigned node, region_kind kind, bool prefers_touched)
{
    size_t index = prefers_touched ? take_highest_of(heap, node, kind, heap->touched) : NO_REGION;
    index = index != NO_REGION ? index : take_highest_of(heap, node, kind, heap->free);
    return index != NO_REGION ? index : heap_take_region(heap, node, kind); /* after a lost race */
}

size_t heap_take_overflow_region(heap *heap, region_kind kind)
{
    size_t index = heap->overflow.first;
    pthread_mutex_lock(&heap->large_lock);
    while (index < heap->overflow.end && heap_kind(heap, index) != REGION_FREE)
        index++;
    bool found = index < heap->overflow.end && heap_commit(heap, index, index + 1);
    if (found) {
        heap_set_kind(heap, index, kind);
        raise_to(&heap->overflow.frontier, index + 1);
    }
    pthread_mutex_unlock(&heap->large_lock);
    return found ? index : NO_REGION;
}

static void free_overflow_region(heap *heap, size_t index)
{
    mapping_discard((void *)heap_region_start(heap, index), heap->region_bytes);
    pthread_mutex_lock(&heap->large_lock);
    heap_set_kind(heap, index, REGION_FREE);
    pthread_mutex_unlock(&heap->large_lock);
}

void heap_free_region(heap *heap, size_t index)
{
    heap->regions[index].salt++;
    store_relaxed(heap->regions[index].available, false);
    if (index >= heap->region_count) {
        free_overflow_region(heap, index);
        return;
    }
    /* A large object is poisoned by itself, without its prefix, which a pause may be reading beside the sweeper. */
    if (heap_kind(heap, index) != REGION_LENT && heap_kind(heap, index) != REGION_LARGE)
        heap_poison(heap, heap_region_start(heap, index), heap->region_bytes);
    heap_set_kind(heap, index, REGION_FREE);
    add_relaxed(heap->free_regions, 1);
    region_set_add(heap->free, index);
}

void heap_poison(void *context, uintptr_t start, size_t bytes)
{
    if (((const heap *)context)->poisons)
        memset((void *)start, POISON_BYTE, bytes);
}

void heap_poison_holes(heap *heap, size_t index)
{
    if (heap->poisons)
        bitmap_visit_holes(heap->live, heap_region_start(heap, index), heap_region_end(heap, index), heap_poison, heap);
}

void heap_count_ambiguous_pin(heap *heap, uintptr_t object)
{
    ASSERT_IN(WORLD_STOPPED);
    region *held = heap_region_of(heap, object);
    if (!heap_has(heap, object, IS_LARGE | HAS_BLOCKS) && !add_relaxed(held->ambiguous_pins, 1) &&
        !load_relaxed(held->pins))
        add_relaxed(heap->pinned_regions, 1);
}

void heap_forget_ambiguous_pins(heap *heap, size_t index)
{
    region *held = &heap->regions[index];
    if (!load_relaxed(held->ambiguous_pins))
        return;
    store_relaxed(held->ambiguous_pins, 0);
    if (!load_relaxed(held->pins))
        sub_relaxed(heap->pinned_regions, 1);
}

uint64_t heap_address_hash(const heap *heap, uintptr_t object, uint64_t header)
{
    /* Addresses are used again and again, so the salts tell their occupants apart. */
    uint64_t salt = (uint64_t)heap_region_of(heap, object)->salt << 6 | (header >> SALT_SHIFT & SALT_MASK);
    return hash_mix(hash_mix(salt) + object);
}
