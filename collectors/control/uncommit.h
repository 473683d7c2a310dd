/* Giving memory back.
 *
 * The heap's size falls when the live data has stayed below half of its peak for a while, or at once if the collection
 * was asked for. The service thread then returns the free regions beyond that size.
 *
 * It takes a region like any allocator before it discards the memory, so young pauses can ignore it. It works inside
 * the phase gate, so full pauses and fork, which count on every free region, never find one taken. */
#pragma once

#include "collectors/collector.h"

/* These need the world's lock, outside a pause. */

/* After whatever may have ended a marking or grown the heap. */
void uncommit_notice(collector *gc);
/* After lull_collect, which began with this much old data. */
void uncommit_after_request(collector *gc, size_t tenured_before);
/* `is_fresh` says that a marking has just ended. */
void uncommit_shrink(collector *gc, bool is_fresh);

/* These are for the service thread. They leave a heap of `size` its memory. */
void uncommit_regions(collector *gc, size_t size);
void uncommit_holes(collector *gc, size_t size);

/* The free regions' part of a heap of this size. */
static inline size_t uncommit_free_within(const heap *heap, size_t size)
{
    return less_or_zero(size, heap->max_bytes - heap_free_bytes(heap));
}
