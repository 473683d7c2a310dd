/* A private jemalloc arena, which shares nothing with the host's malloc. */
#include "support/arena.h"

#include "support/os.h"

#include <jemalloc/jemalloc.h>
#include <stdio.h>

static pthread_once_t arena_once = PTHREAD_ONCE_INIT;
static unsigned arena;
static int arena_flags;

static void create_arena(void)
{
    size_t size = sizeof arena;
    if (mallctl("arenas.create", &arena, &size, NULL, 0) == 0)
        arena_flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
}

static void *allocate(size_t bytes, int alignment_flags)
{
    KEEP_ERRNO;
    pthread_once(&arena_once, create_arena);
    return arena_flags ? mallocx(bytes, arena_flags | MALLOCX_ZERO | alignment_flags) : NULL;
}

void *arena_allocate(size_t bytes)
{
    return allocate(bytes, MALLOCX_ALIGN(16));
}

void *arena_allocate_lines(size_t bytes)
{
    return allocate(bytes, MALLOCX_ALIGN(CACHE_LINE));
}

size_t arena_bytes_of(void *memory)
{
    return sallocx(memory, 0);
}

void arena_free(void *memory)
{
    KEEP_ERRNO;
    if (memory)
        dallocx(memory, arena_flags);
}

void arena_purge(void)
{
    KEEP_ERRNO;
    pthread_once(&arena_once, create_arena);
    char name[32];
    snprintf(name, sizeof name, "arena.%u.purge", arena);
    if (arena_flags)
        mallctl(name, NULL, NULL, NULL, 0);
}
