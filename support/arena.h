/* Memory outside the heap, for lull's tables and for direct buffers. Never call these in a pause or a no-safepoint
 * section: a stopped thread may hold one of the allocator's locks. None of them changes errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* False if the memory comes from the host's malloc. */
bool arena_is_private(void);

/* Zeroed and aligned to 16, or null. `bytes` is not zero. */
void *arena_allocate(size_t bytes);
/* The same, aligned to a cache line. */
void *arena_allocate_lines(size_t bytes);
/* What the allocation really takes. */
size_t arena_bytes_of(void *memory);
void arena_free(void *memory);
/* Gives the unused pages back, if the arena is lull's alone. */
void arena_purge(void);
