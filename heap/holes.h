/* Allocation in old regions: best fit into the holes that a sweep has found, and bump allocation through long ones.
 *
 * An allocator has one user at a time. It owns each region that it has taken until the next marking ends, and keeps
 * the region's holes in lists that run through the holes themselves. */
#ifndef LULL_HEAP_HOLES_H
#define LULL_HEAP_HOLES_H

#include "heap/heap.h"

enum { SHORT_HOLE_WORDS = 64 };

typedef struct hole {
    struct hole *next;
    size_t bytes;
} hole;

typedef struct hole_allocator {
    uintptr_t cursor, limit;
    uintptr_t spare, spare_end;       /* the rest of a free region that was taken for a long object */
    uint64_t short_sizes, long_sizes; /* which lists are not empty */
    hole *short_holes[64];            /* by size in words */
    hole *long_holes[64];             /* eight lists to each doubling */
} hole_allocator;

/* Makes an old or fixed region, whose objects are in `live`, available to allocators. Returns its census. */
census holes_offer(heap *heap, size_t index);
void holes_offer_counted(heap *heap, size_t index, census found);
/* Takes an available region away from allocators. False if one of them has it. */
bool holes_withdraw(heap *heap, size_t index);
/* In a pause: withdraws them all. Every allocator of old or fixed regions must be reset too. */
void holes_withdraw_all(heap *heap);

void holes_reset(hole_allocator *allocator);
uintptr_t holes_allocate_slow(hole_allocator *allocator, heap *heap, size_t bytes, unsigned node, region_kind kind);

HOT void holes_keep_short(hole_allocator *allocator, uintptr_t start, size_t words)
{
    if (words < 2)
        return;
    hole *kept = (hole *)start;
    kept->next = allocator->short_sizes >> words & 1 ? allocator->short_holes[words] : NULL;
    allocator->short_holes[words] = kept;
    allocator->short_sizes |= (uint64_t)1 << words;
}

/* The start of `bytes` of uncleared memory in a region of this kind, or 0. */
HOT uintptr_t holes_allocate(hole_allocator *allocator, heap *heap, size_t bytes, unsigned node, region_kind kind)
{
    size_t words = bytes / WORD;
    uint64_t fitting = words < SHORT_HOLE_WORDS ? allocator->short_sizes >> words : 0;
    if (fitting) {
        size_t spare = (size_t)__builtin_ctzll(fitting);
        hole *found = allocator->short_holes[words + spare], *next = found->next;
        allocator->short_holes[words + spare] = next;
        allocator->short_sizes ^= (uint64_t)!next << (words + spare);
        __builtin_prefetch(next, 1);
        holes_keep_short(allocator, (uintptr_t)found + bytes, spare);
        return (uintptr_t)found;
    }
    if (UNLIKELY(allocator->limit - allocator->cursor < bytes))
        return holes_allocate_slow(allocator, heap, bytes, node, kind);
    allocator->cursor += bytes;
    return allocator->cursor - bytes;
}

/* The same for an object, which may need aligning. Returns the object's address. */
HOT uintptr_t holes_place(hole_allocator *allocator, heap *heap, uint64_t header, size_t bytes, unsigned node,
                          region_kind kind)
{
    uintptr_t start = holes_allocate(allocator, heap, bytes + (header & HEADER_ALIGNED), node, kind);
    return start ? header_align(header, start) + WORD : 0;
}

#endif
