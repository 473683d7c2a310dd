/* The host's malloc, for a library that dlopen must be able to load: jemalloc needs more static thread-local storage
 * than a running process has left. */
#include "support/arena.h"

#include "support/basics.h"
#include "support/os.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* Allocators may align a smaller block to only 8. */
void *arena_allocate(size_t bytes)
{
    KEEP_ERRNO;
    return bytes <= PTRDIFF_MAX ? calloc(1, round_up(bytes, 16)) : NULL;
}

void *arena_allocate_lines(size_t bytes)
{
    KEEP_ERRNO;
    void *memory;
    return posix_memalign(&memory, CACHE_LINE, bytes) == 0 ? memset(memory, 0, bytes) : NULL;
}

size_t arena_bytes_of(void *memory)
{
    return malloc_usable_size(memory);
}

void arena_free(void *memory)
{
    KEEP_ERRNO;
    free(memory);
}

/* When the host's malloc gives pages back is for the host to decide. */
void arena_purge(void)
{
}
