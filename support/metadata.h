/* lull's own small allocations, counted. The rules of support/arena.h apply. */
#pragma once

#include <stddef.h>

/* Zeroed and aligned to a cache line. On failure sets the last error. */
void *metadata_allocate(size_t bytes);
void metadata_free(void *memory);
size_t metadata_bytes(void);
