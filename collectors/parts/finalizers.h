/* An embedder's finalizers, which get their objects back whole.
 *
 * INV-REVIVAL: what a finalizer can reach is revived after marking has ended, with the world running.
 * The sweep waits, so dead objects are as they were, and their bits are still in the other of each pair. No thread can
 * reach them: the short links are clear, a dead target of a long one has it all done in the pause, and the queue gives
 * out nothing until the end. Allocation meanwhile takes only fresh regions. To revive an object is to set its bit
 * again.
 *
 * All of this needs the lock. */
#pragma once

#include "collectors/parts/embedder.h"

/* By its object. The entry's value is the function. */
typedef struct finalizer_entry {
    address_entry entry;
    void *data;
    lull_handle *root; /* of the data, if that is in the heap */
    lull_finalizer_order order;
} finalizer_entry;

/* One step of a chore, from CHORE_ORDER_FINALIZERS to CHORE_QUEUE_FINALIZERS. False at its end. */
bool finalizers_step(embedder *self, chore chore, size_t *cursor);
/* Moves it from the table to the queue, which is a root. */
void finalizers_queue(embedder *self, finalizer_entry *entry);
/* False if the queue has none to give. */
bool finalizers_take(embedder *self, finalizer_entry *taken);
