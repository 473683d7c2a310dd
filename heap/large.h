/* Large objects, each on a run of pages. They are taken from the top of the heap, and small regions from the bottom.
 *
 * The large lock guards the page bits. Sweepers, no-safepoint sections and pauses hold it, and wait for nothing
 * meanwhile. Others find a run through `runs`, which is published after the run's prefix.
 *
 * A run that is taken under the lock brings the unused pages below it in its region along, as its processor's span.
 * Their bits are set, so nothing else takes them, gives their memory back or frees their region. Later runs are cut
 * from the span by compare-and-swap on one word, which says all there is to know about it, and what is left is taken
 * back by exchanging that word. So each page goes to one taker. Every pause starts by taking the spans back. */
#pragma once

#include "heap/heap.h"
#include "heap/types.h"

/* How far into the second half of the reservation an allocation may go. */
typedef enum large_reach {
    LARGE_FIRST_HALF,
    LARGE_BORROWING,   /* as far as free regions lend their memory */
    LARGE_OVERFLOWING, /* also without lenders */
    LARGE_LAST_RESORT, /* also into the part that is kept whole */
} large_reach;

/* An uncleared object that counts as plain bytes until its header is set, or 0. */
uintptr_t large_allocate(heap *heap, size_t bytes, unsigned node, large_reach reach);
void large_drop_spans(heap *heap);
/* The allocated object whose run includes the address, or 0. */
uintptr_t large_object_of(const heap *heap, uintptr_t address);
/* The same, if the address is in its header or its own words. */
uintptr_t large_object_containing(const heap *heap, uintptr_t address);
/* The first object, allocated or dead, whose run starts in [from, to), or 0. */
uintptr_t large_next_object(const heap *heap, uintptr_t from, uintptr_t to);

#define FOR_EACH_LARGE_OBJECT(object, heap, from, to) \
    for (uintptr_t object = large_next_object(heap, from, to); object; (object) = large_next_object(heap, object, to))

/* For a young one that has died. */
void large_free(heap *heap, uintptr_t object);
/* Frees the dead objects that start in the region. Returns the bytes of those that live. */
size_t large_sweep_region(heap *heap, size_t index);
void large_clear_sticky_marks(heap *heap, size_t index);

/* Gives back the unused pages of a region, if it is large. Returns their bytes. */
size_t large_release_unused(heap *heap, size_t index);

/* In a compaction, after the sweep: chooses a destination, toward the top, for each object that may move. */
void large_plan_moves(heap *heap);
void large_move(heap *heap);

static inline size_t large_run_bytes(size_t bytes)
{
    return round_up(sizeof(large_prefix) + bytes, PAGE);
}

/* Visits the slots of allocated objects that lie in a range of whole pages. */
HOT void large_visit_slots(const heap *heap, uintptr_t start, uintptr_t end, slot_visitor *visit, void *context)
{
    for (uintptr_t page = start; page < end; page += PAGE) {
        uintptr_t object = large_object_of(heap, page);
        /* acquire: an object gets its real header once it has been cleared. */
        uint64_t header = object ? atomic_load_explicit(header_word(object), memory_order_acquire) : 0;
        if (header_has_references(header))
            object_visit_between(object, header, page, page + PAGE, visit, context);
    }
}
