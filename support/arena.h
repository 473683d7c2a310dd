/* Memory outside the heap, for lull's tables and for direct buffers. Never call these in a pause or a no-safepoint
 * section: a stopped thread may hold one of the allocator's locks. None of them changes errno. */
#pragma once

#include <stddef.h>

/* Zeroed and aligned to 16, or null. `bytes` is not zero. */
void *arena_allocate(size_t bytes);
/* The same, aligned to a cache line. */
void *arena_allocate_lines(size_t bytes);
/* What the allocation really takes. */
size_t arena_bytes_of(void *memory);
void arena_free(void *memory);
/* Gives the unused pages back, if the arena is lull's alone. */
void arena_purge(void);

/* Holds the arena still from before a fork until after it. The host's malloc does that for itself. */
typedef enum fork_step { BEFORE_FORK, AFTER_FORK_IN_PARENT, AFTER_FORK_IN_CHILD } fork_step;
void arena_at_fork(fork_step step);
