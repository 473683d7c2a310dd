/* What weak references, weak maps, cleaners and buffers share: using the weak table from a running thread. */
#ifndef LULL_RUNTIME_WEAK_ENTRIES_H
#define LULL_RUNTIME_WEAK_ENTRIES_H

#include "runtime/runtime.h"

/* The thread is busy from the first to the second. */
void entries_lock(collector *gc, mutator *self);
void entries_unlock(collector *gc, mutator *self);

/* These need the lock. */

/* Null if the table is full. */
weak_entry *entries_add(collector *gc, mutator *self, weak_kind kind, uint32_t hash, const void *subject,
                        const void *owner);
void entries_set_value(collector *gc, mutator *self, weak_entry *entry, const void *value);
/* Deals with up to `limit` of the entries that collections have ended. False if there are no more for now. */
bool entries_reap(collector *gc, size_t limit);

/* The thread is busy. Reads a slot whose object has not been found dead, and makes that object live. */
void *entries_read(collector *gc, mutator *self, const uintptr_t *slot);

/* These take the lock. */

/* Returns when every entry that a finished marking or pause has ended is dealt with. */
void entries_reap_all(collector *gc, mutator *self);
/* After entries_add has failed: collects once, and returns false, having reported the failure, the next time. */
bool entries_make_room(collector *gc, mutator *self, bool *has_collected);
/* False, with the last error set, if the word points into the heap but not at an object's start. */
bool entries_accept(collector *gc, mutator *self, const void *word, const char *call);

/* cleaners.c */

/* With the lock: takes over an ended entry. */
void cleaners_enqueue(collector *gc, weak_entry *entry);
/* Starts the cleaner thread unless it runs. On failure sets the last error. */
bool cleaners_start(collector *gc);
/* The same, while the runtime is held. */
bool cleaners_start_held(collector *gc);
/* Ends that thread, after the cleaner that it is running. The caller is not attached. False if there was none. */
bool cleaners_stop(collector *gc);
/* When lull stops: the cleaners that wait never run. */
void cleaners_forget(void);
void cleaners_after_fork(collector *gc);

/* buffers.c */

/* Frees the bytes of the buffers that have been reaped. */
void buffers_free_unwanted(collector *gc, mutator *self);
/* When lull stops, and in the child of a fork. */
void buffers_forget(void);

#endif
