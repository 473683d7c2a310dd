#include "support/metadata.h"

#include "support/arena.h"
#include "support/side_stack.h"

static _Atomic size_t bytes_in_use;

static void *allocate(void *size)
{
    size_t bytes = (uintptr_t)size;
    ASSERT_NOT_IN(WORLD_STOPPED | NO_SAFEPOINT);
    void *memory = arena_allocate_lines(bytes);
    if (!memory) {
        error_set("Could not allocate %zu bytes for lull's own tables: raise the process's memory limit.", bytes);
        return NULL;
    }
    add_relaxed(bytes_in_use, arena_bytes_of(memory));
    return memory;
}

void *metadata_allocate(size_t bytes)
{
    return side_stack_call(allocate, (void *)bytes);
}

static void *release(void *memory)
{
    if (memory)
        sub_relaxed(bytes_in_use, arena_bytes_of(memory));
    arena_free(memory);
    return NULL;
}

void metadata_free(void *memory)
{
    ASSERT_NOT_IN(WORLD_STOPPED | NO_SAFEPOINT);
    side_stack_call(release, memory);
}

size_t metadata_bytes(void)
{
    return load_relaxed(bytes_in_use);
}
