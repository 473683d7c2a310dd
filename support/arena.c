/* An arena of lull's private copy of jemalloc (make/jemalloc.mk) or, where that is absent, the host's malloc. */
#include "support/arena.h"

#include "support/basics.h"
#include "support/os.h"
#include "support/reentry.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* jemalloc's calls under their private names, and its flags. A build without it has no header to take them from. */
#define IF_PRESENT __attribute__((weak, visibility("default")))
IF_PRESENT void *lull_jemalloc_mallocx(size_t bytes, int flags);
IF_PRESENT size_t lull_jemalloc_sallocx(const void *memory, int flags);
IF_PRESENT void lull_jemalloc_dallocx(void *memory, int flags);
IF_PRESENT int lull_jemalloc_mallctl(const char *name, void *old, size_t *old_bytes, void *new, size_t new_bytes);
IF_PRESENT extern void (*lull_jemalloc_fork_handlers[3])(void);
enum { MALLOCX_ZERO = 0x40, MALLOCX_TCACHE_NONE = 1 << 8 };
#define MALLOCX_ALIGN(bytes) __builtin_ctzl(bytes)
#define MALLOCX_ARENA(index) ((int)((index) + 1) << 20)

static pthread_once_t arena_once = PTHREAD_ONCE_INIT;
static unsigned arena;
static int arena_flags;

static bool arena_is_private(void)
{
    return lull_jemalloc_mallocx != NULL;
}

static void create_arena(void)
{
    size_t size = sizeof arena;
    if (lull_jemalloc_mallctl("arenas.create", &arena, &size, NULL, 0) == 0)
        arena_flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
}

static void *allocate(size_t bytes, size_t alignment)
{
    KEEP_ERRNO;
    NOT_REENTRANT;
    if (arena_is_private()) {
        pthread_once(&arena_once, create_arena);
        return arena_flags ? lull_jemalloc_mallocx(bytes, arena_flags | MALLOCX_ZERO | MALLOCX_ALIGN(alignment)) : NULL;
    }
    if (alignment == 16) /* allocators may align a smaller block to only 8 */
        return bytes <= PTRDIFF_MAX ? calloc(1, round_up(bytes, 16)) : NULL;
    void *memory;
    return posix_memalign(&memory, alignment, bytes) == 0 ? memset(memory, 0, bytes) : NULL;
}

void *arena_allocate(size_t bytes)
{
    return allocate(bytes, 16);
}

void *arena_allocate_lines(size_t bytes)
{
    return allocate(bytes, CACHE_LINE);
}

size_t arena_bytes_of(void *memory)
{
    return arena_is_private() ? lull_jemalloc_sallocx(memory, 0) : malloc_usable_size(memory);
}

void arena_free(void *memory)
{
    KEEP_ERRNO;
    NOT_REENTRANT;
    if (!arena_is_private())
        free(memory);
    else if (memory)
        lull_jemalloc_dallocx(memory, arena_flags);
}

/* When the host's malloc gives pages back is for the host to decide. */
void arena_purge(void)
{
    KEEP_ERRNO;
    NOT_REENTRANT;
    if (!arena_is_private())
        return;
    pthread_once(&arena_once, create_arena);
    char name[32];
    snprintf(name, sizeof name, "arena.%u.purge", arena);
    if (arena_flags)
        lull_jemalloc_mallctl(name, NULL, NULL, NULL, 0);
}

void arena_at_fork(fork_step step)
{
    if (arena_is_private() && lull_jemalloc_fork_handlers[step])
        lull_jemalloc_fork_handlers[step]();
}
