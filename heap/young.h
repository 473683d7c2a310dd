/* The young generation: eden and the survivor regions, and the TLABs that threads bump through.
 *
 * INV-PARSABLE: once every TLAB is retired, a young region is an unbroken row of objects and fillers, and each of its
 * pages has a block offset, back to a header. So an ambiguous pointer is resolved by a short walk.
 *
 * TLABs are cut from a node's span by compare-and-swap on one word, which says all there is to know about it. Only
 * replacing the span takes the node's lock. Both happen in no-safepoint sections, so a pause needs no lock. */
#pragma once

#include "heap/heap.h"

/* Zeroing this much at a time keeps it in the first-level cache, and bounds the walk from a block offset. */
#define YOUNG_STEP (2 * PAGE)

/* Memory up to `ready` has block offsets, and is zeroed if it is eden. The bump pointer is kept by the TLAB's user. */
typedef struct tlab {
    uintptr_t ready, end;
} tlab;

typedef struct eden_node {
    _Alignas(CACHE_LINE) _Atomic uint64_t span; /* the part of a region, or of a gap, that is being handed out */
    pthread_mutex_t lock;
    uintptr_t gaps; /* fillers between pinned objects, linked through their first word */
} eden_node;

typedef struct young {
    heap *heap;
    uint32_t *regions; /* all that are young */
    _Atomic size_t region_count;
    _Atomic size_t kept_bytes, survivor_bytes;      /* left in eden, and copied, by the last pause */
    _Alignas(CACHE_LINE) _Atomic size_t eden_bytes; /* handed out since the last pause */
    _Atomic size_t gap_bytes;
    eden_node nodes[MAX_NODES];
} young;

/* Its owner frees `regions`. */
bool young_init(young *young, heap *heap);

/* A new young region, or NO_REGION. */
size_t young_take_region(young *young, unsigned node, region_kind kind);
/* Gives the TLAB at least `needed` bytes of eden, and `wanted` if they are at hand. Returns its start, or 0. */
uintptr_t young_take_eden(young *young, unsigned node, size_t needed, size_t wanted, tlab *into);
/* Makes the TLAB ready up to `needed_end` or a little more; `cursor` is where the next header goes. */
void young_extend(heap *heap, tlab *tlab, uintptr_t cursor, uintptr_t needed_end, bool zero);
/* Makes the range one filler. */
void young_fill(heap *heap, uintptr_t start, uintptr_t end);

/* The rest are for pauses. */

/* Fills the eden that has not been handed out, so that INV-PARSABLE holds. It can still be handed out afterwards. */
void young_make_parsable(young *young);
/* Empties the generation's lists and counts; the caller has taken over its regions. */
void young_forget(young *young);
/* Keeps an evacuated region as eden, round the objects in its part of the mark bitmap. */
void young_keep_region(young *young, size_t index);

/* The first object from the header at `position` on, or `end` or more if there is none. */
HOT uintptr_t young_next_object(uintptr_t position, uintptr_t end)
{
    while (position < end && header_of(position + WORD) & HEADER_FILLER)
        position += header_stride(header_of(position + WORD));
    return position + WORD;
}

#define FOR_EACH_YOUNG_OBJECT(object, start, end)                            \
    for (uintptr_t object = young_next_object(start, end); (object) < (end); \
         (object) = young_next_object((object)-WORD + header_bytes(header_of(object)), end))

static inline size_t young_used_bytes(const young *young)
{
    return load_relaxed(young->eden_bytes) + load_relaxed(young->kept_bytes) + load_relaxed(young->survivor_bytes);
}
