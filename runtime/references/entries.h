/* What weak references, weak maps, cleaners and buffers share: using the weak table from a running thread. */
#pragma once

#include "runtime/objects/store.h"

/* A shard's lock is held inside a no-safepoint section. */
void entries_lock(mutator *self, weak_shard *shard);
void entries_unlock(collector *gc, mutator *self, weak_shard *shard);

/* These need the lock. */

/* Null if the table is full. */
weak_entry *entries_add(collector *gc, mutator *self, weak_shard *shard, weak_kind kind, uint32_t hash,
                        const void *subject, const void *owner);
void entries_set_value(collector *gc, mutator *self, weak_entry *entry, const void *value);
/* Deals with up to `limit` of the shard's entries that collections have ended. False if there are no more for now. */
bool entries_reap(collector *gc, weak_shard *shard, size_t limit);

/* In a no-safepoint section: reads a slot whose object has not been found dead, and makes that object live. */
void *entries_read(collector *gc, mutator *self, const uintptr_t *slot);

/* These take the locks. */

/* Returns when every entry that a finished marking or pause has ended is dealt with. */
void entries_reap_all(collector *gc, mutator *self);
/* After entries_add has failed: collects once, and returns false, having reported the failure, the next time. */
bool entries_make_room(collector *gc, mutator *self, bool *has_collected);
/* False, with the last error set, if the word points into the heap but not at an object's start. */
bool entries_accept(collector *gc, mutator *self, const void *word, const char *call);

/* For safe_call, given a list of direct blocks. */
void *entries_free_blocks(void *list);
/* Frees the bytes of the buffers that have been reaped. */
void entries_free_buffers(collector *gc, mutator *self);
