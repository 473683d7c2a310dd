#include "support/metadata.h"

#include "support/basics.h"
#include "support/error.h"
#include "support/os.h"

#include <jemalloc/jemalloc.h>

static pthread_once_t arena_once = PTHREAD_ONCE_INIT;
static int arena_flags;
static _Atomic size_t bytes_in_use;

static void create_arena(void)
{
    unsigned arena = 0;
    size_t size = sizeof arena;
    if (mallctl("arenas.create", &arena, &size, NULL, 0) == 0)
        arena_flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
}

void *metadata_allocate(size_t bytes)
{
    KEEP_ERRNO;
    pthread_once(&arena_once, create_arena);
    void *memory = arena_flags ? mallocx(bytes, arena_flags | MALLOCX_ZERO | MALLOCX_ALIGN(CACHE_LINE)) : NULL;
    if (!memory) {
        error_set("Could not allocate %zu bytes for lull's own tables: raise the process's memory limit.", bytes);
        return NULL;
    }
    COUNT_UP(bytes_in_use, sallocx(memory, 0));
    return memory;
}

void metadata_free(void *memory)
{
    KEEP_ERRNO;
    if (!memory)
        return;
    COUNT_DOWN(bytes_in_use, sallocx(memory, 0));
    dallocx(memory, arena_flags);
}

size_t metadata_bytes(void)
{
    return PEEK(bytes_in_use);
}
