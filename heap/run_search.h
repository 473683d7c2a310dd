/* Finding a run of unused pages for a large object. Both need the large lock.
 *
 * A region remembers the shortest run that was sought through it in vain, until pages in it come free. So does each
 * group of 64 regions. A run that has appeared since also passes through a free region, or through one that has
 * forgotten, so a search that skips the others misses none. */
#pragma once

#include "heap/heap.h"

#define NO_PAGE SIZE_MAX

/* The highest run of `count` pages in [low, high) that lie unused in large regions, or in free ones if allowed. */
size_t run_search(heap *heap, size_t count, size_t low, size_t high, bool use_free);
/* For a region that has just become large, or has had pages freed. */
void run_search_forget(heap *heap, size_t index);
