/* An embedder's part in the pauses and the cycle.
 *
 * Its program may rely on collections happening only inside the calls that allocate, and its callbacks on running in
 * one of the program's threads. So lull's own threads mark and sweep, but leave pauses and chores to the next
 * allocation. These functions do nothing without an embedder. */
#pragma once

#include "collectors/collector.h"
#include "collectors/parts/embedder.h"

/* How often this thread has the world's lock on the embedder's behalf. */
extern __thread unsigned embedding_lock_depth;

/* Whether the calling thread may not lead a pause now. */
bool embedding_forbids_pause(const collector *gc);

static inline bool embedding_awaits_program(const collector *gc)
{
    return gc->parts.embedder && load_relaxed(gc->parts.embedder->awaits_program);
}

/* acquire: the sweep sees what was revived. */
static inline bool embedding_has_chore(const collector *gc)
{
    return gc->parts.embedder && atomic_load_explicit(&gc->parts.embedder->chore, memory_order_acquire) != CHORE_NONE;
}

/* In a slice. False if the caller cannot do any now. */
bool embedding_do_chores(collector *gc, uint64_t deadline);

/* The rest need the world's lock. These two need an embedder, and stand in for the world's functions. */
void embedding_stop(collector *gc, bool is_remark);
void embedding_resume(collector *gc);

/* Needs an embedder too. */
void embedding_finish_chores(collector *gc);
/* When marking has run out of work: whether it has started a chore, and whether the caller must leave the remark. */
bool embedding_begin_sifting(collector *gc);
bool embedding_defers_remark(collector *gc);
