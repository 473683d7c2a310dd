/* Giving memory back.
 *
 * The heap's size falls when the live data has stayed below half of its peak for a while, or at once if the collection
 * was asked for. The service thread then returns the free regions beyond that size.
 *
 * The kernel would fill the gaps in again to make huge pages, so the heap refuses new ones from then on, until a busy
 * program makes it grow. The advice is for the whole heap, because each differing range would be a mapping.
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
void uncommit_shrink(collector *gc, shrink_occasion occasion);

/* For the service thread: gives back what a heap of `size` does not need, also from between objects if asked. */
void uncommit_beyond(collector *gc, size_t size, bool takes_holes);

/* The free regions' part of a heap of this size. */
static inline size_t uncommit_free_within(const heap *heap, size_t size)
{
    return less_or_zero(size, heap->max_bytes - heap_free_bytes(heap));
}
