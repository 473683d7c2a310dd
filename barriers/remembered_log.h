/* The remembered log: a sequential store buffer of old slots.
 *
 * INV-REMEMBERED: every slot of an old object or handle that points to a young object is in the log, or in a thread's
 * unfinished part of it. Once a candidate's set is built, every such slot that points into the candidate from another
 * region is in the log or in that set. Each young pause empties the log: it moves slots to the sets, and logs again
 * those that still point to young objects.
 *
 * INV-LOGGED-ONCE: a young or full pause leaves no slot in the log twice. Stores add to it only up to its limit, so it
 * is bounded by its distinct slots and that limit.
 *
 * Between pauses a slot may be remembered twice or needlessly, but must still be a slot. So slots of dead
 * objects are dropped when marking ends. */
#pragma once

#include "heap/heap.h"
#include "support/chunks.h"

typedef struct remembered_log {
    _Alignas(CACHE_LINE) struct __cds_lfs_stack full; /* pushed by anybody; emptied only in a pause */
    _Atomic size_t slots, limit;                      /* a log beyond the limit asks for a pause */
    chunk_pool *pool;
} remembered_log;

void remembered_init(remembered_log *log, chunk_pool *pool);
/* Hands over an unfinished part, if there is one. */
void remembered_flush(remembered_log *log, chunk **part);
/* Joins an unfinished part to `*into`, so that the log has fewer parts than there are threads. */
void remembered_merge(remembered_log *log, chunk **into, chunk **part);
void remembered_hand_over(remembered_log *log, chunk *part);
/* The next three are for pauses. Moves the whole log to `into`, and returns its length. */
size_t remembered_take(remembered_log *log, chunk_stack *into);
/* Adds each slot of `slots` once, and empties that. They all point to young objects. */
void remembered_add_distinct(remembered_log *log, chunk_stack *slots);
/* Drops the slots of objects that have left `live`. */
void remembered_drop_dead(remembered_log *log, const heap *heap);

/* Says whether it handed over a full part. */
HOT bool remembered_add(remembered_log *log, chunk **part, const uintptr_t *slot)
{
    chunk *full = chunk_append(log->pool, part, (uintptr_t)slot);
    if (UNLIKELY(full))
        remembered_hand_over(log, full);
    return full != NULL;
}

HOT bool remembered_is_too_long(const remembered_log *log)
{
    return load_relaxed(log->slots) > load_relaxed(log->limit);
}
