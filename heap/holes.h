/* Allocation in old regions: best fit into the holes that a sweep has found, and bump allocation through long ones.
 *
 * An allocator has one user at a time. It owns each region that it has taken until the next marking ends, and keeps
 * the region's holes in lists that run through the holes themselves. */
#pragma once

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
/* Moves the bump pointer to a hole or a free region that fits the object. */
bool holes_find_room(hole_allocator *allocator, heap *heap, uint64_t header, size_t bytes, unsigned node,
                     region_kind kind);
/* The same with an overflow region, for an allocator that has found no room. */
bool holes_overflow(hole_allocator *allocator, heap *heap, size_t bytes, region_kind kind);

HOT void holes_keep_short(hole_allocator *allocator, uintptr_t start, size_t words)
{
    if (words < 2)
        return;
    hole *kept = (hole *)start;
    kept->next = allocator->short_sizes >> words & 1 ? allocator->short_holes[words] : NULL;
    allocator->short_holes[words] = kept;
    allocator->short_sizes |= (uint64_t)1 << words;
}

/* A bit for each list of short holes that fits the object, from the exact fit up. */
HOT uint64_t holes_fitting_short(const hole_allocator *allocator, uint64_t header, size_t words)
{
    uint64_t fitting = words < SHORT_HOLE_WORDS ? allocator->short_sizes >> words : 0;
    if (header & HEADER_ALIGNED && fitting & 1) /* an exact fit has no word to spare for aligning */
        fitting -= ~(uintptr_t)allocator->short_holes[words] / WORD & 1;
    return fitting;
}

/* The address for an uncleared object of `bytes` with this header, in a region of this kind, or 0. */
HOT uintptr_t holes_place(hole_allocator *allocator, heap *heap, uint64_t header, size_t bytes, unsigned node,
                          region_kind kind)
{
    size_t words = bytes / WORD;
    uint64_t fitting = holes_fitting_short(allocator, header, words);
    if (fitting) {
        size_t length = words + (size_t)__builtin_ctzll(fitting);
        hole *found = allocator->short_holes[length], *next = found->next;
        allocator->short_holes[length] = next;
        allocator->short_sizes ^= (uint64_t)!next << length;
        __builtin_prefetch(next, 1);
        uintptr_t end = header_align(header, (uintptr_t)found) + bytes;
        holes_keep_short(allocator, end, length - (end - (uintptr_t)found) / WORD);
        return end - bytes + WORD;
    }
    if (UNLIKELY(header_align(header, allocator->cursor) + bytes > allocator->limit) &&
        !holes_find_room(allocator, heap, header, bytes, node, kind))
        return 0;
    allocator->cursor = header_align(header, allocator->cursor) + bytes;
    return allocator->cursor - bytes + WORD;
}
