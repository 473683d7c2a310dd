/* Allocating, finding and sweeping small plain objects.
 *
 * A block belongs to whoever has popped it. Its owner claims free slots for a thread's cache: it zeroes them, and only
 * then sets their bits, so a stale word never leads a marker into a dead object's contents. New objects are unmarked.
 * When marking ends, the caches and the stacks of blocks are emptied, which frees what was claimed and not handed out.
 * The sweep offers each block again. */
#pragma once

#include "heap/heap.h"

/* One thread's supply of one size class. */
typedef struct plain_cache {
    uint64_t free; /* claimed slots, counted from `base` */
    uintptr_t base;
    plain_block *block; /* its own, once the thread has shown that it would fill one */
    uint16_t slot_bytes;
    uint8_t next_word, refills;
} plain_cache;

typedef struct plain_caches {
    uint64_t used[PLAIN_KINDS]; /* a bit for each class */
    plain_cache of[PLAIN_KINDS][PLAIN_CLASSES];
} plain_caches;

extern const uint16_t plain_class_bytes[PLAIN_CLASSES];
extern uint8_t plain_class_by_grains[PLAIN_LARGEST / PLAIN_GRAIN + 1];

/* Before the first plain object. */
void plain_begin(heap *heap, bool huge_pages, bool is_pretouched);

HOT unsigned plain_class_for(size_t bytes)
{
    return plain_class_by_grains[(bytes + PLAIN_GRAIN - 1) / PLAIN_GRAIN];
}

/* These four are for a no-safepoint section, or a pause. */

/* The cache must have a free slot. */
HOT uintptr_t plain_take(plain_cache *cache)
{
    uint64_t free = cache->free;
    cache->free = free & (free - 1);
    return cache->base + (size_t)__builtin_ctzll(free) * cache->slot_bytes;
}

/* Claims more of the cache's own block, which the totals include already. False if there is none. */
bool plain_refill_from_own(const heap *heap, plain_cache *cache, plain_kind kind);
/* Claims slots of another block. Returns the bytes that this adds to the totals, or 0 if there is no room. */
size_t plain_refill(heap *heap, plain_caches *caches, plain_kind kind, unsigned size_class, unsigned node,
                    bool may_overflow);
/* For a new large object. Like a small one it starts unmarked, so the marking under way frees it if it dies. */
void plain_add_large(heap *heap, uintptr_t object, bool is_scanned);

/* In the pause that ends marking: the marked objects become the allocated ones. */
void plain_end_marking(heap *heap);
void plain_drop_caches(plain_caches *caches);
/* For a region of any kind, while nobody marks or sweeps. */
void plain_clear_marks(heap *heap, size_t index);
/* Before the sweep: about how many of a region's pages new objects will be put on. */
size_t plain_pages_with_room(const heap *heap, size_t index);
/* Returns the bytes that live. */
size_t plain_sweep_region(heap *heap, size_t index);
/* In a slice: gives back the memory of some empty blocks. Returns how much. */
size_t plain_release_blocks(heap *heap, size_t most_bytes);

/* Visits the parts of [from, to) that allocated objects of lull_malloc's cover, or that marked ones do. The range lies
 * in one region, and is made of whole pages. Sweepers may run meanwhile. */
void plain_visit_scanned(const heap *heap, uintptr_t from, uintptr_t to, bool only_marked, range_visitor *visit,
                         void *context);

/* The allocated object around an address in a plain region, or 0. */
HOT uintptr_t plain_object_containing(const heap *heap, uintptr_t address)
{
    plain_slot slot = heap_plain_slot(heap, address);
    /* acquire: pairs with claiming, for the zeroes. */
    return atomic_load_explicit(&slot.bits[heap->plain.live], memory_order_acquire) & slot.bit ? slot.start : 0;
}
