#include "support/metadata.h"

#include "support/arena.h"
#include "support/basics.h"
#include "support/error.h"

static _Atomic size_t bytes_in_use;

void *metadata_allocate(size_t bytes)
{
    void *memory = arena_allocate_lines(bytes);
    if (!memory) {
        error_set("Could not allocate %zu bytes for lull's own tables: raise the process's memory limit.", bytes);
        return NULL;
    }
    COUNT_UP(bytes_in_use, arena_bytes_of(memory));
    return memory;
}

void metadata_free(void *memory)
{
    if (memory)
        COUNT_DOWN(bytes_in_use, arena_bytes_of(memory));
    arena_free(memory);
}

size_t metadata_bytes(void)
{
    return PEEK(bytes_in_use);
}
