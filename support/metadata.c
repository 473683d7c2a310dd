#include "support/metadata.h"

#include "support/arena.h"
#include "support/basics.h"
#include "support/error.h"
#include "support/side_stack.h"

static _Atomic size_t bytes_in_use;

static void *allocate(void *size)
{
    size_t bytes = (uintptr_t)size;
    void *memory = arena_allocate_lines(bytes);
    if (!memory) {
        error_set("Could not allocate %zu bytes for lull's own tables: raise the process's memory limit.", bytes);
        return NULL;
    }
    COUNT_UP(bytes_in_use, arena_bytes_of(memory));
    return memory;
}

void *metadata_allocate(size_t bytes)
{
    return side_stack_call(allocate, (void *)bytes);
}

static void *release(void *memory)
{
    if (memory)
        COUNT_DOWN(bytes_in_use, arena_bytes_of(memory));
    arena_free(memory);
    return NULL;
}

void metadata_free(void *memory)
{
    side_stack_call(release, memory);
}

size_t metadata_bytes(void)
{
    return PEEK(bytes_in_use);
}
