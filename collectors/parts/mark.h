/* The marker of old and large objects, for concurrent cycles and full pauses alike.
 *
 * Its queue holds references that may or may not be marked yet, all into regions that were old when marking started.
 * Nothing frees or moves those regions until marking ends, so young pauses ignore the queue and markers may run through
 * them. Setting an object's first bit claims it. An object that is promoted meanwhile has its bits before any slot
 * names it, and is never scanned: all it can name is in the snapshot already (INV-SNAPSHOT). */
#ifndef LULL_COLLECTORS_PARTS_MARK_H
#define LULL_COLLECTORS_PARTS_MARK_H

#include "collectors/parts/ephemerons.h"

typedef struct marker {
    const parts *parts;
    chunk_stack grey;
    _Alignas(CACHE_LINE) _Atomic size_t next_handle;
    size_t handle_end;
    _Atomic size_t work_done; /* objects marked and slots of large objects scanned, weighted */
    ephemerons ephemerons;
} marker;

/* In a pause: starts a marking, with the handles as its first work. The caller greys the other roots. */
void mark_begin(marker *marker);
/* In a pause: greys what the ambiguous roots and all young objects name. */
void mark_grey_roots_and_young(marker *marker);
/* Marks until the deadline, or until `interrupt` is odd. Returns false if it found nothing to do. */
bool mark_for_a_while(marker *marker, uint64_t deadline, const _Atomic uint32_t *interrupt);
/* Works off one item of the queue. Says whether that marked an object. Nobody else may be marking. */
bool mark_one(const marker *marker, work_stack *work, uintptr_t item);
bool mark_has_work(const marker *marker);
/* In a pause: marks to the end. */
void mark_with_workers(marker *marker, unsigned seats);
/* In a pause, when no work is left: the marked objects become the allocated ones, and `marks` waits to be cleared.
 * Weak references must be cleared before the sweep. */
void mark_end(marker *marker);
/* In a pause: forgets the queue. The caller clears the bitmap. */
void mark_abandon(marker *marker);

#endif
