/* Described objects: plain ones whose last word names a layout, which says what else is scanned. That word is null
 * until the allocating thread sets it, which is before it stores any pointer. */
#pragma once

#include "heap/heap.h"
#include "lull-private/embedder.h"

HOT const lull_layout *_Atomic *described_layout_word(uintptr_t object, size_t bytes)
{
    return (const lull_layout *_Atomic *)(object + bytes - WORD);
}

/* seq_cst: INV-WRITTEN-PAGES and INV-TRACED. */
HOT const lull_layout *described_layout(uintptr_t object, size_t bytes)
{
    return atomic_load(described_layout_word(object, bytes));
}

/* For an address in a plain object. */
HOT bool heap_is_described(const heap *heap, uintptr_t address)
{
    return heap_kind_of(heap, address) == REGION_LARGE
               ? load_relaxed(prefix_of(heap_large_around(heap, address))->is_described)
               : (load_relaxed(heap_plain_block(heap, address)->shape) & SHAPE_IS_DESCRIBED) != 0;
}

/* Visits the runs of the object's words in [from, to) that may be pointers. It has none if it has a `trace`. */
void described_visit(uintptr_t object, size_t bytes, uintptr_t from, uintptr_t to, range_visitor *visit, void *context);
