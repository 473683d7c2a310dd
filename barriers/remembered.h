/* Remembered slots.
 *
 * INV-REMEMBERED: every slot of an old object or handle that points to a young object is in the log, or in a thread's
 * unfinished part of it. Once a candidate's set is built, every such slot that points into the candidate from another
 * region is in the log or in that set. Each young pause empties the log: it moves slots to the sets, and logs again
 * those that still point to young objects.
 *
 * INV-LOGGED-ONCE: a young or full pause leaves no slot in the log twice. Stores add to it only up to its limit, so it
 * is bounded by its distinct slots and that limit.
 *
 * Between pauses a slot may be remembered twice or needlessly, but must still be a slot. So slots of dead objects are
 * dropped when marking ends, and an entry in a set says how often its region had been evacuated. */
#ifndef LULL_BARRIERS_REMEMBERED_H
#define LULL_BARRIERS_REMEMBERED_H

#include "heap/heap.h"
#include "support/chunks.h"

typedef struct remembered_log {
    _Alignas(CACHE_LINE) struct __cds_lfs_stack full; /* pushed by anybody; emptied only in a pause */
    _Atomic size_t slots, limit;                      /* a log beyond the limit asks for a pause */
    chunk_pool *pool;
} remembered_log;

void remembered_init(remembered_log *log, chunk_pool *pool);
/* Hands over an unfinished part, if there is one. */
void remembered_flush(remembered_log *log, chunk **part);
void remembered_hand_over(remembered_log *log, chunk *part);
/* In a pause: moves the whole log to `into`, and returns its length. */
size_t remembered_take(remembered_log *log, chunk_stack *into);
/* In a pause: adds each slot of `slots` once, and empties that. They all point to young objects. */
void remembered_add_distinct(remembered_log *log, chunk_stack *slots);
/* In a pause that has taken objects out of `live`: drops their slots. */
void remembered_drop_dead(remembered_log *log, const heap *heap);

HOT void remembered_add(remembered_log *log, chunk **part, const uintptr_t *slot)
{
    chunk *full = chunk_append(log->pool, part, (uintptr_t)slot);
    if (UNLIKELY(full))
        remembered_hand_over(log, full);
}

HOT bool remembered_is_too_long(const remembered_log *log)
{
    return PEEK(log->slots) > PEEK(log->limit);
}

enum { INCOMING_STAMP_SHIFT = 48 };

/* Adds a slot to the set of the candidate that `reference` points into. Any number of threads may. A set that
 * overflows rules its region out. */
HOT void incoming_add(const heap *heap, const uintptr_t *slot, uintptr_t reference)
{
    region *target = heap_region_of(heap, reference);
    uintptr_t entry = (uintptr_t)slot;
    if (heap_contains(heap, entry)) {
        const region *source = heap_region_of(heap, entry);
        if (source == target)
            return;
        entry |= (uintptr_t)source->evacuations << INCOMING_STAMP_SHIFT;
    }
    size_t index = COUNT_UP(target->incoming_count, 1);
    if (index < target->incoming_capacity)
        target->incoming[index] = entry;
}

/* The slot, or null if its object has moved since. */
HOT uintptr_t *incoming_slot(const heap *heap, uintptr_t entry)
{
    uintptr_t slot = entry & (((uintptr_t)1 << INCOMING_STAMP_SHIFT) - 1);
    bool moved = heap_contains(heap, slot) && heap_region_of(heap, slot)->evacuations != entry >> INCOMING_STAMP_SHIFT;
    return moved ? NULL : (uintptr_t *)slot;
}

#endif
