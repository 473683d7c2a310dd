/* The marker: tri-colour, snapshot-at-the-beginning (SATB) marking of the old generation into a side bitmap.
 *
 * A pause greys what the roots and the young objects name. Markers then trace beside the mutators, whose write barrier
 * greys every reference that it overwrites (barriers/satb.h). What becomes old meanwhile is allocated black. Remark
 * drains the mutators' SATB buffers; it need not scan the roots again. A full pause runs the same code on its workers.
 *
 * The queue holds references that may or may not be marked yet, all into regions that were old when marking started.
 * Nothing frees or moves those regions until marking ends, so young pauses ignore the queue and markers may run through
 * them. Setting an object's first bit claims it. A promoted object has its bits before any slot names it, and is never
 * scanned: all it can name is in the snapshot already (INV-SNAPSHOT).
 *
 * Stores into plain memory take no barrier, so where that is used the marker works by incremental update as well.
 *
 * INV-UPDATE: when marking ends, no root, young object or marked object names an unmarked old one.
 * - The remark scans the ambiguous roots and the young objects again, and must then empty the queue in the same stop.
 * - Marked plain objects and large globals are rescanned where they have been written (INV-WRITTEN-PAGES).
 * - A store into an old typed object, a handle or a weak entry greys the new value.
 * - A young pause greys what the promoted objects name, and what the stacks do, since it may have split a store.
 * Plain objects are allocated unmarked, and are part of the snapshot whenever their region was taken. */
#pragma once

#include "collectors/parts/ephemerons.h"
#include "collectors/parts/minor.h"
#include "collectors/parts/preclean.h"
#include "collectors/parts/roots.h"

typedef struct marker {
    const parts *parts;
    chunk_stack grey;
    root_tasks handles;
    _Atomic size_t work_done; /* objects marked and slots of large objects scanned, weighted */
    ephemerons ephemerons;
    precleaner precleaner;
    minor_walk old_objects;
    /* Null, or for the verifier a bit for each word of the heap: an ambiguous word pointed there, at no plain object.
     */
    _Atomic uint64_t *misses;
} marker;

/* In a pause: starts a marking, with the handles as its first work. The caller greys the other roots. It is minor if
 * marks stick. */
void mark_begin(marker *marker);
/* In a pause: greys what the ambiguous roots and all young objects name. */
void mark_grey_roots_and_young(marker *marker, bool is_first);
/* The remark of incremental update: greys those again, lists the written pages, and marks for about `budget`. */
void mark_rescan_until(marker *marker, uint64_t budget, unsigned worker_count);
/* Marks until the deadline, or until `interrupt` is odd. Returns false if it found nothing to do. */
bool mark_until(marker *marker, uint64_t deadline, const _Atomic uint32_t *interrupt);
bool mark_has_work(const marker *marker);
/* In a pause: marks to the end. */
void mark_with_workers(marker *marker, unsigned worker_count);
/* In a pause, when no work is left: the marked objects become the allocated ones, and `marks` waits to be cleared.
 * Weak references must be cleared before the sweep. */
void mark_end(marker *marker);

static inline size_t mark_misses_bytes(const heap *heap)
{
    return heap->reserved_bytes / WORD / 8 + PAGE;
}
