/* An embedder's part in marking, and its chores. All need the world's lock, and do nothing without an embedder. */
#pragma once

#include "collectors/parts/embedder.h"
#include "collectors/parts/mark.h"

/* Calls the layouts' procedures for the objects that are marked by now, and counts those in `*done`. True if it is the
 * first time in this marking. */
bool embedder_begin_remark(marker *marker, size_t *done);
/* In a pause that has marked: calls the layouts' procedures from the `*done`th listed object on, and marks what they
 * push, until there is no more of either or the deadline has passed. False if work is left. */
bool embedder_finish_marking(marker *marker, size_t *done, uint64_t deadline);
/* In the same pause, after mark_end: clears the links, and starts the chores that the sweep waits for. */
void embedder_end_marking(embedder *self);

void embedder_begin_chore(embedder *self, chore chore);
void embedder_do_chores(embedder *self, uint64_t deadline);
