/* Whole promotion: a young region becomes old where it is, with its dead objects, and nothing is traced. */
#pragma once

#include "heap/heap.h"

/* In a pause, for a parsable region. Returns the bytes of its objects. If there are candidates, their remembered sets
 * get the region's slots. */
size_t tenure_region(heap *heap, size_t index, bool has_candidates);
