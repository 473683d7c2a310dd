/* Giving unused memory back to the kernel. Any thread may, while young pauses run, but not during a full one. The
 * mappings never change. */
#pragma once

#include "heap/heap.h"

/* Counts every region as backed that shares a huge page with one that is, since the kernel fills them whole. */
void release_count_huge_pages(heap *heap);
/* The first region of [from, to) that has `bytes` of free ones below it, or `to`. */
size_t release_skip_free(const heap *heap, size_t from, size_t to, size_t bytes);
/* The first free region of [from, to) that may have memory behind it, or NO_REGION. */
size_t release_find(const heap *heap, size_t from, size_t to);
/* Releases the free regions from `first` to the end of its huge page, or to `to`. Returns where that is. */
size_t release_free_regions(heap *heap, size_t first, size_t to);
/* Releases the whole pages between the objects of an old or large region, unless an allocator has it. It must be swept.
 * Returns the bytes of its holes. */
size_t release_region_holes(heap *heap, size_t index);
