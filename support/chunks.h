/* Chunks of words: the storage of every queue and log that a pause or a barrier fills.
 *
 * They come from one reservation, so taking one never calls an allocator and never waits. */
#pragma once

#include "support/index_stack.h"
#include "support/mapping.h"
#include "support/schedule.h"

#include <urcu/lfstack.h>

enum { CHUNK_WORDS = 510 };

typedef struct chunk {
    struct cds_lfs_node node; /* on a liburcu stack */
    _Atomic uint32_t next;    /* on a chunk_stack */
    uint32_t count;
    uintptr_t words[CHUNK_WORDS];
} chunk;

typedef struct chunk_stack {
    _Alignas(CACHE_LINE) index_stack head;
} chunk_stack;

typedef struct chunk_pool {
    chunk *chunks;
    extent space;
    _Atomic size_t used;
    chunk_stack free;
} chunk_pool;

bool chunk_pool_init(chunk_pool *pool, size_t bytes);
void chunk_pool_destroy(chunk_pool *pool);
chunk *chunk_take(chunk_pool *pool);
void chunk_release(chunk_pool *pool, chunk *item);

void chunk_push(chunk_pool *pool, chunk_stack *stack, chunk *item);
chunk *chunk_pop(chunk_pool *pool, chunk_stack *stack);
void chunk_stack_clear(chunk_pool *pool, chunk_stack *stack);

static inline bool chunk_stack_is_empty(const chunk_stack *stack)
{
    return (uint32_t)load_relaxed(stack->head) == 0;
}

/* Appends to `*current`, which may be null. Returns the chunk, detached, if that filled it. */
HOT chunk *chunk_append(chunk_pool *pool, chunk **current, uintptr_t word)
{
    chunk *item = *current;
    if (UNLIKELY(!item))
        item = *current = chunk_take(pool);
    SCHEDULE_POINT(APPENDING);
    item->words[item->count++] = word;
    if (LIKELY(item->count < CHUNK_WORDS))
        return NULL;
    *current = NULL;
    return item;
}

/* Appends to `*current`, and pushes it when it is full. Says whether it did. */
HOT bool chunk_add(chunk_pool *pool, chunk **current, chunk_stack *stack, uintptr_t word)
{
    chunk *full = chunk_append(pool, current, word);
    if (UNLIKELY(full))
        chunk_push(pool, stack, full);
    return full != NULL;
}

/* Pushes `*current`, if there is one. */
static inline void chunk_flush(chunk_pool *pool, chunk **current, chunk_stack *stack)
{
    if (*current)
        chunk_push(pool, stack, *current);
    *current = NULL;
}

/* Pops each chunk of a stack, and releases it after the loop's body. */
#define FOR_EACH_POPPED(part, pool, stack) \
    for (chunk * part; ((part) = chunk_pop(pool, stack)); chunk_release(pool, part))

/* One thread's stack of work. What does not fit, or is given away, goes to `shared`, where others may take it. */
typedef struct work_stack {
    uintptr_t *top, *end;
    chunk *current;
    chunk_pool *pool;
    chunk_stack *shared;
} work_stack;

void work_open(work_stack *work, chunk_pool *pool, chunk_stack *shared);
/* Leaves what remains on the shared stack. */
void work_close(work_stack *work);
/* Gives away the older half. */
void work_share(work_stack *work);
/* Refills an empty stack with a chunk from `source`. */
bool work_take(work_stack *work, chunk_stack *source);

HOT size_t work_depth(const work_stack *work)
{
    return (size_t)(work->top - (work->end - CHUNK_WORDS));
}

HOT void work_push(work_stack *work, uintptr_t word)
{
    if (UNLIKELY(work->top == work->end))
        work_share(work);
    *work->top++ = word;
}

HOT uintptr_t work_pop(work_stack *work)
{
    return *--work->top;
}

/* Pops from the private part and then the shared one; 0 when both are empty. */
static inline uintptr_t work_next(work_stack *work)
{
    return work_depth(work) || work_take(work, work->shared) ? work_pop(work) : 0;
}
