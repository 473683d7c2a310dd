/* An embedder's roots: its ranges, the words that it pushes, and those that its layouts' `trace` procedures push.
 *
 * A procedure may read anything, and no write to that is tracked. So each remark calls it for every marked object.
 *
 * INV-TRACED: a marked object with a procedure is in `traced`.
 * A marker sets the mark and then reads the layout; the allocating thread sets the layout and then reads the mark; both
 * in sequentially consistent order. Whoever sees the other's write lists the object. */
#pragma once

#include "collectors/parts/embedder.h"

void embedder_begin_pushes(embedder *self, bool skips_marked);
void embedder_push(embedder *self, uintptr_t start, uintptr_t end);
/* In a pause: visits the globals, the ranges, the pushed words and the queue of finalizers. */
void embedder_visit_roots(const embedder *self, bool are_changing, range_visitor *visit, void *context);
bool embedder_ranges_hold(const embedder *self, uintptr_t address);

/* When a marking starts, or starts again. `self` may be null. */
void embedder_begin_marking(embedder *self, chunk_stack *grey);
/* For a marked object that is described. Lock-free. */
void embedder_note_marked(embedder *self, uintptr_t object, size_t bytes);
/* Calls the procedure of a described object, if it has one. */
void embedder_trace(uintptr_t object, size_t bytes);
/* In a pause: calls the procedures of the listed objects from `*done` on, and queues what they push. False if there
 * were none. */
bool embedder_trace_listed(embedder *self, size_t *done, chunk_stack *grey);
