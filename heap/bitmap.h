/* A bit for each word of the heap, set for an object's own words and clear for its header.
 *
 * So one bitmap tells where objects start (a set bit after a clear one), which object holds an address, where the
 * holes are and how many bytes are in use, without touching the heap. Access is relaxed unless it says otherwise. */
#pragma once

#include "heap/object.h"
#include "support/schedule.h"

enum { BITMAP_SPAN = 64 * WORD }; /* the heap bytes that one word of a bitmap covers */

typedef struct bitmap {
    uintptr_t origin; /* where the word for address zero would be */
} bitmap;

static inline bitmap bitmap_over(void *words, uintptr_t heap_start)
{
    return (bitmap){(uintptr_t)words - heap_start / BITMAP_SPAN * WORD};
}

HOT _Atomic uint64_t *bitmap_word(bitmap map, uintptr_t address)
{
    return (_Atomic uint64_t *)(map.origin + address / BITMAP_SPAN * WORD);
}

HOT unsigned bitmap_index(uintptr_t address)
{
    return address / WORD % 64;
}

HOT bool bitmap_test(bitmap map, uintptr_t address)
{
    return load_relaxed(*bitmap_word(map, address)) >> bitmap_index(address) & 1;
}

/* Returns what the word held. release: a scan that finds these bits also finds the object and the earlier bits. */
HOT uint64_t bitmap_or(_Atomic uint64_t *word, uint64_t bits, bool shared)
{
    if (shared)
        return atomic_fetch_or_explicit(word, bits, memory_order_release);
    uint64_t before = load_relaxed(*word);
    SCHEDULE_POINT(SETTING_BITS);
    atomic_store_explicit(word, before | bits, memory_order_release);
    return before;
}

/* Records an object that occupies `bytes` with its header. False if it was there already. `shared` says that other
 * threads may write the same region's bits. */
HOT bool bitmap_add(bitmap map, uintptr_t object, size_t bytes, bool shared)
{
    _Atomic uint64_t *word = bitmap_word(map, object);
    unsigned index = bitmap_index(object);
    size_t end = index + bytes / WORD - 1;
    uint64_t bits = UINT64_MAX << index;
    if (LIKELY(end <= 64))
        return !(bitmap_or(word, bits & UINT64_MAX >> (64 - end), shared) >> index & 1);
    if (bitmap_or(word, bits, shared) >> index & 1)
        return false;
    for (end -= 64; end > 64; end -= 64)
        bitmap_or(++word, UINT64_MAX, false);
    bitmap_or(++word, UINT64_MAX >> (64 - end), shared);
    return true;
}

/* The first address in [from, to) whose bit is `value`, or `to`, which is a multiple of the span. */
HOT uintptr_t bitmap_find(bitmap map, uintptr_t from, uintptr_t to, bool value)
{
    uint64_t flip = value ? 0 : UINT64_MAX;
    for (; from < to; from = (from | (BITMAP_SPAN - 1)) + 1) {
        /* acquire: pairs with bitmap_or. */
        uint64_t bits =
            (atomic_load_explicit(bitmap_word(map, from), memory_order_acquire) ^ flip) >> bitmap_index(from);
        if (bits)
            return from + (unsigned)__builtin_ctzll(bits) * WORD;
    }
    return to;
}

/* The first object after `object`, which may also be the start of the region. */
HOT uintptr_t bitmap_next_object(bitmap map, uintptr_t object, uintptr_t to)
{
    return bitmap_find(map, bitmap_find(map, object, to, false), to, true);
}

#define FOR_EACH_OBJECT(object, map, start, end)                                   \
    for (uintptr_t object = bitmap_next_object(map, start, end); (object) < (end); \
         (object) = bitmap_next_object(map, object, end))

/* The words that objects occupy, headers too, in the span at `address`. `end` is the end of its region. */
HOT uint64_t bitmap_occupied(bitmap map, uintptr_t address, uintptr_t end)
{
    const _Atomic uint64_t *word = bitmap_word(map, address);
    uint64_t bits = load_relaxed(word[0]), next = address + BITMAP_SPAN < end ? load_relaxed(word[1]) : 0;
    return bits | bits >> 1 | next << 63;
}

typedef struct census {
    size_t bytes, objects, holes;
    size_t longest_hole; /* no hole is longer */
} census;

census bitmap_census(bitmap map, uintptr_t start, uintptr_t end);
/* Only the census's bytes, for a quarter of its cost. */
size_t bitmap_count_bytes(bitmap map, uintptr_t start, uintptr_t end);
/* The object whose header or own words include the address, or 0. */
uintptr_t bitmap_object_containing(bitmap map, uintptr_t address);
/* These two need the range to themselves. */
void bitmap_clear(bitmap map, uintptr_t start, uintptr_t end);
void bitmap_copy(bitmap to, bitmap from, uintptr_t start, uintptr_t end);

typedef void hole_visitor(void *context, uintptr_t start, size_t bytes);

/* Visits each gap between the objects of a region. */
HOT void bitmap_visit_holes(bitmap map, uintptr_t start, uintptr_t end, hole_visitor *visit, void *context)
{
    uintptr_t hole = start;
    uint64_t carry = 1;
    for (uintptr_t span = start; span < end; span += BITMAP_SPAN) {
        uint64_t occupied = bitmap_occupied(map, span, end);
        for (uint64_t edges = occupied ^ (occupied << 1 | carry); edges; edges &= edges - 1) {
            unsigned index = (unsigned)__builtin_ctzll(edges);
            if (occupied >> index & 1)
                visit(context, hole, span + index * WORD - hole);
            else
                hole = span + index * WORD;
        }
        carry = occupied >> 63;
    }
    if (!carry)
        visit(context, hole, end - hole);
}
