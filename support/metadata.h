/* lull's own small allocations, counted. The rules of support/arena.h apply: never in a pause or while busy. */
#ifndef LULL_SUPPORT_METADATA_H
#define LULL_SUPPORT_METADATA_H

#include <stddef.h>

/* Zeroed and aligned to a cache line. On failure sets the last error. */
void *metadata_allocate(size_t bytes);
void metadata_free(void *memory);
size_t metadata_bytes(void);

#endif
