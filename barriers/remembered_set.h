/* A candidate region's remembered set: the old slots that point into it (INV-REMEMBERED). Each entry is stamped with
 * how often its slot's region had been evacuated, so that entries of objects that have moved can be told. */
#pragma once

#include "heap/heap.h"

enum { REMEMBERED_STAMP_SHIFT = 48 };

/* Adds a slot to the set of the candidate that `reference` points into. Any number of threads may. A set that
 * overflows rules its region out. */
HOT void remembered_set_add(const heap *heap, const uintptr_t *slot, uintptr_t reference)
{
    region *target = heap_region_of(heap, reference);
    uintptr_t entry = (uintptr_t)slot;
    if (heap_contains(heap, entry)) {
        const region *source = heap_region_of(heap, entry);
        if (source == target)
            return;
        entry |= (uintptr_t)source->evacuations << REMEMBERED_STAMP_SHIFT;
    }
    size_t index = add_relaxed(target->remembered_count, 1);
    if (index < target->remembered_capacity)
        target->remembered_set[index] = entry;
}

/* The slot, or null if its object has moved since. */
HOT uintptr_t *remembered_set_slot(const heap *heap, uintptr_t entry)
{
    uintptr_t slot = entry & (((uintptr_t)1 << REMEMBERED_STAMP_SHIFT) - 1);
    bool moved =
        heap_contains(heap, slot) && heap_region_of(heap, slot)->evacuations != entry >> REMEMBERED_STAMP_SHIFT;
    return moved ? NULL : (uintptr_t *)slot;
}

/* A slot_visitor on the heap: adds an old slot to the set of the candidate that it points into, if any. */
static inline void remembered_set_note_slot(void *context, uintptr_t *slot)
{
    uintptr_t reference = slot_load(slot);
    if (heap_kind_of(context, reference) == REGION_CANDIDATE)
        remembered_set_add(context, slot, reference);
}
