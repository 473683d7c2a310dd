#include "heap/holes.h"

#include <string.h>

/* A request that fits no hole looks at this many regions, and opens this many, before it takes a free one. */
enum { REGIONS_TO_CONSIDER = 64, REGIONS_TO_OPEN = 3 };

/* Such an object often fits no hole. If short ones filled the region that it takes, a few would use up all free regions
 * while the holes stay empty. */
#define LONG_OBJECT_BYTES (SHORT_HOLE_WORDS * WORD)

static region_set set_for(const heap *heap, region_kind kind)
{
    return kind == REGION_FIXED ? heap->fixed_with_holes : heap->old_with_holes;
}

census holes_offer(heap *heap, size_t index)
{
    census found = bitmap_census(heap->live, heap_region_start(heap, index), heap_region_end(heap, index));
    holes_offer_counted(heap, index, found);
    return found;
}

void holes_offer_counted(heap *heap, size_t index, census found)
{
    region *offered = &heap->regions[index];
    region_kind kind = heap_kind(heap, index);
    if (!found.objects)
        return;
    /* Filling a hole with objects like its neighbours wastes a part of one. */
    size_t usable = less_or_zero(heap->region_bytes - found.bytes, found.holes * (found.bytes / found.objects) / 6);
    offered->live_bytes = (uint32_t)found.bytes;
    offered->objects = (uint32_t)found.objects;
    offered->longest_hole = (uint32_t)found.longest_hole;
    offered->usable_bytes = kind == REGION_OLD ? (uint32_t)usable : 0;
    add_relaxed(heap->usable_hole_bytes, offered->usable_bytes);
    /* release: pairs with holes_withdraw, which reads the figures. */
    atomic_store_explicit(&offered->available, true, memory_order_release);
    if (usable >= BITMAP_SPAN)
        region_set_add(set_for(heap, kind), index);
}

bool holes_withdraw(heap *heap, size_t index)
{
    region *taken = &heap->regions[index];
    /* acquire: pairs with holes_offer. */
    if (!atomic_exchange_explicit(&taken->available, false, memory_order_acquire))
        return false;
    region_set_remove(set_for(heap, heap_kind(heap, index)), index);
    sub_relaxed(heap->usable_hole_bytes, taken->usable_bytes);
    return true;
}

void holes_withdraw_all(heap *heap)
{
    ASSERT_IN(WORLD_STOPPED);
    /* `available` stays set, but nothing leads to a region until the sweep offers it again. */
    memset((void *)heap->old_with_holes.words, 0, heap->overflow.end / 8 + 1);
    memset((void *)heap->fixed_with_holes.words, 0, heap->overflow.end / 8 + 1);
    store_relaxed(heap->usable_hole_bytes, 0);
}

void holes_reset(hole_allocator *allocator)
{
    allocator->cursor = allocator->limit = allocator->spare = allocator->spare_end = 0;
    allocator->short_sizes = allocator->long_sizes = 0;
}

static unsigned long_list_for(size_t words)
{
    unsigned doublings = 57 - (unsigned)__builtin_clzll(words);
    return MIN(doublings * 8 + (unsigned)(words >> (doublings + 3) & 7), 63);
}

HOT void keep_hole(void *context, uintptr_t start, size_t bytes)
{
    hole_allocator *allocator = context;
    if (bytes / WORD < SHORT_HOLE_WORDS) {
        holes_keep_short(allocator, start, bytes / WORD);
        return;
    }
    unsigned list = long_list_for(bytes / WORD);
    hole *kept = (hole *)start;
    *kept = (hole){allocator->long_sizes >> list & 1 ? allocator->long_holes[list] : NULL, bytes};
    allocator->long_holes[list] = kept;
    allocator->long_sizes |= (uint64_t)1 << list;
}

/* The holes of a region that has just been opened are about to be filled. */
HOT void open_hole(void *context, uintptr_t start, size_t bytes)
{
    for (size_t done = CACHE_LINE; done < MIN(bytes, 2 * KIB); done += CACHE_LINE)
        __builtin_prefetch((void *)(start + done), 1, 2);
    keep_hole(context, start, bytes);
}

static void bump_through(hole_allocator *allocator, uintptr_t start, size_t bytes)
{
    keep_hole(allocator, allocator->cursor, allocator->limit - allocator->cursor);
    allocator->cursor = start;
    allocator->limit = start + bytes;
}

/* Moves the bump pointer to a hole that fits, if the allocator has one. */
static bool choose_hole(hole_allocator *allocator, uint64_t header, size_t bytes)
{
    size_t words = bytes / WORD;
    uint64_t fitting = holes_fitting_short(allocator, header, words);
    if (fitting) {
        words += (size_t)__builtin_ctzll(fitting);
        hole *found = allocator->short_holes[words];
        allocator->short_holes[words] = found->next;
        allocator->short_sizes ^= (uint64_t)!found->next << words;
        bump_through(allocator, (uintptr_t)found, words * WORD);
        return true;
    }
    unsigned list = long_list_for(MAX(words, SHORT_HOLE_WORDS));
    const hole *first = allocator->long_sizes >> list & 1 ? allocator->long_holes[list] : NULL;
    if (first && header_align(header, (uintptr_t)first) + bytes > (uintptr_t)first + first->bytes)
        list++;
    if (!(allocator->long_sizes >> list))
        return false;
    list += (unsigned)__builtin_ctzll(allocator->long_sizes >> list);
    hole *found = allocator->long_holes[list];
    allocator->long_holes[list] = found->next;
    allocator->long_sizes ^= (uint64_t)!found->next << list;
    __builtin_prefetch(found->next, 1);
    bump_through(allocator, (uintptr_t)found, found->bytes);
    return true;
}

/* Adds the holes of one of the node's regions that may fit. The search goes round from where the last one ended. */
static bool open_region(hole_allocator *allocator, heap *heap, size_t bytes, heap_node *node, region_kind kind,
                        size_t patience)
{
    region_set set = set_for(heap, kind);
    size_t origin = MAX(load_relaxed(node->next_with_holes), node->first);
    const size_t ranges[2][2] = {{origin, node->end}, {node->first, origin}};
    for (unsigned part = 0; part < 2; part++) {
        size_t index = ranges[part][0];
        for (; patience && (index = region_set_find(set, index, ranges[part][1])) != NO_REGION; index++, patience--) {
            store_relaxed(node->next_with_holes, index + 1);
            /* acquire: pairs with holes_offer, for the length. */
            if (atomic_load_explicit(&heap->regions[index].available, memory_order_acquire) &&
                heap->regions[index].longest_hole >= bytes && holes_withdraw(heap, index)) {
                SCHEDULE_POINT(OPENING_REGION);
                bitmap_visit_holes(heap->live, heap_region_start(heap, index), heap_region_end(heap, index), open_hole,
                                   allocator);
                return true;
            }
        }
    }
    return false;
}

static bool choose_spare(hole_allocator *allocator, size_t bytes)
{
    if (allocator->spare_end - allocator->spare < bytes)
        return false;
    bump_through(allocator, allocator->spare, bytes);
    allocator->spare += bytes;
    return true;
}

static bool choose_region(hole_allocator *allocator, heap *heap, size_t bytes, size_t index)
{
    if (index == NO_REGION)
        return false;
    if (bytes < LONG_OBJECT_BYTES) {
        bump_through(allocator, heap_region_start(heap, index), heap->region_bytes);
        return true;
    }
    keep_hole(allocator, allocator->spare, allocator->spare_end - allocator->spare);
    allocator->spare = heap_region_start(heap, index);
    allocator->spare_end = heap_region_end(heap, index);
    return choose_spare(allocator, bytes);
}

bool holes_find_room(hole_allocator *allocator, heap *heap, uint64_t header, size_t bytes, unsigned node,
                     region_kind kind)
{
    size_t padded = bytes + (header & HEADER_ALIGNED);
    if (choose_hole(allocator, header, bytes) || (bytes >= LONG_OBJECT_BYTES && choose_spare(allocator, padded)))
        return true;
    bool has_holes = kind != REGION_PERMANENT;
    for (unsigned opened = 0; has_holes && opened < REGIONS_TO_OPEN; opened++) {
        if (!open_region(allocator, heap, bytes, &heap->nodes[node], kind, REGIONS_TO_CONSIDER))
            break;
        if (choose_hole(allocator, header, bytes))
            return true;
    }
    if (choose_spare(allocator, MAX(padded, allocator->spare_end - allocator->spare)) ||
        choose_region(allocator, heap, padded, heap_take_region(heap, node, kind)))
        return true;
    unsigned nodes = heap->machine->nodes;
    for (unsigned rank = 0; has_holes && rank <= nodes; rank++) {
        heap_node *source = rank < nodes ? &heap->nodes[heap->machine->nearest[node][rank]] : &heap->overflow;
        while (open_region(allocator, heap, bytes, source, kind, SIZE_MAX))
            if (choose_hole(allocator, header, bytes))
                return true;
    }
    return false;
}

bool holes_overflow(hole_allocator *allocator, heap *heap, size_t bytes, region_kind kind)
{
    return choose_region(allocator, heap, bytes, heap_take_overflow_region(heap, kind));
}
