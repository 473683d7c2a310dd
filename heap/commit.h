/* Committing the heap and its tables as they grow (INV-COMMITTED).
 *
 * Each node, and the second half, is committed from its two ends toward one gap, in steps that grow with the heap. So
 * the process has a fixed number of mappings, and few system calls make them. The commit lock is taken in no-safepoint
 * sections, in slices and under the world's lock, so no stopped thread and no child of a fork finds it held for good.
 */
#pragma once

#include "heap/heap.h"

/* Commits the regions [first, end), and all that lies between them and the nearer end of the gap. False if the kernel
 * refuses. */
bool heap_commit(heap *heap, size_t first, size_t end);

/* The first region from `index` on that is committed, or the end of the reservation. */
size_t heap_next_committed(const heap *heap, size_t index);
/* Where the highest gap that has a region up to `index` starts; 0 if there is none. */
size_t heap_gap_below(const heap *heap, size_t index);
/* For a walk that threads share: advances the cursor, and returns a committed region that no other thread gets, or one
 * beyond the reservation. */
size_t heap_walk_committed(const heap *heap, _Atomic size_t *cursor);

/* So that a walk costs what the heap has used, and not what -Xmx allows. */
#define FOR_EACH_COMMITTED(index, heap, end) \
    for (size_t index = heap_next_committed(heap, 0); (index) < (end); (index) = heap_next_committed(heap, (index) + 1))

static inline bool heap_is_committed(const heap *heap, size_t index)
{
    return heap_next_committed(heap, index) == index;
}
