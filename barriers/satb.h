/* The pre-write barrier of snapshot-at-the-beginning (SATB) marking.
 *
 * INV-SNAPSHOT: every old object that is reachable when marking starts ends up marked.
 * A store may cut the last path to one, so the overwritten value is logged, as is the value of a weak map's entry that
 * ends. The new value needs no log: it was in the snapshot, or is young, or was born marked. If two threads overwrite
 * a slot at once, the value that the slot had when marking started is still seen by the first of them. */
#pragma once

#include "heap/heap.h"
#include "support/chunks.h"

typedef struct satb_queue {
    chunk_pool *pool;
    chunk_stack *grey; /* the marker's queue */
} satb_queue;

/* Logs the reference if marking has yet to find it. Says whether that handed over a full buffer. */
HOT bool satb_log(const satb_queue *queue, chunk **buffer, const heap *heap, uintptr_t reference)
{
    return heap->marking && heap_in_snapshot(heap, reference) && !heap_is_marked(heap, reference) &&
           chunk_add(queue->pool, buffer, queue->grey, reference);
}

static inline void satb_flush(const satb_queue *queue, chunk **buffer)
{
    chunk_flush(queue->pool, buffer, queue->grey);
}
