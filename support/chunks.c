#include "support/chunks.h"

#include <string.h>

bool chunk_pool_init(chunk_pool *pool, size_t bytes)
{
    store_relaxed(pool->used, 1);
    pool->chunks = extent_reserve(&pool->space, bytes, "the collector's queues");
    return pool->chunks != NULL;
}

void chunk_pool_destroy(chunk_pool *pool)
{
    extent_free(&pool->space);
}

chunk *chunk_take(chunk_pool *pool)
{
    chunk *item = chunk_pop(pool, &pool->free);
    if (!item) {
        size_t index = add_relaxed(pool->used, 1);
        if (!extent_commit(&pool->space, (index + 1) * sizeof(chunk)))
            error_fatal("no memory for more than %zu MiB of the collector's queues: raise the process's limits",
                        index * sizeof(chunk) / MIB);
        item = &pool->chunks[index];
    }
    item->count = 0;
    return item;
}

void chunk_release(chunk_pool *pool, chunk *item)
{
    chunk_push(pool, &pool->free, item);
}

static index_links links_of(const chunk_pool *pool)
{
    return (index_links){(uintptr_t)&pool->chunks->next, sizeof(chunk)};
}

void chunk_push(chunk_pool *pool, chunk_stack *stack, chunk *item)
{
    index_stack_push(&stack->head, links_of(pool), (uint32_t)(item - pool->chunks));
}

chunk *chunk_pop(chunk_pool *pool, chunk_stack *stack)
{
    uint32_t number = index_stack_pop(&stack->head, links_of(pool));
    return number ? &pool->chunks[number] : NULL;
}

void chunk_stack_clear(chunk_pool *pool, chunk_stack *stack)
{
    for (chunk *item; (item = chunk_pop(pool, stack));)
        chunk_release(pool, item);
}

static void work_use(work_stack *work, chunk *item)
{
    work->current = item;
    work->top = item->words + item->count;
    work->end = item->words + CHUNK_WORDS;
}

void work_open(work_stack *work, chunk_pool *pool, chunk_stack *shared)
{
    work->pool = pool;
    work->shared = shared;
    work_use(work, chunk_take(pool));
}

void work_close(work_stack *work)
{
    work->current->count = (uint32_t)work_depth(work);
    chunk_push(work->pool, work->current->count ? work->shared : &work->pool->free, work->current);
}

void work_share(work_stack *work)
{
    size_t depth = work_depth(work), half = depth / 2;
    uintptr_t *words = work->current->words;
    chunk *gift = chunk_take(work->pool);
    gift->count = (uint32_t)half;
    memcpy(gift->words, words, half * sizeof *words);
    memmove(words, words + half, (depth - half) * sizeof *words);
    work->top -= half;
    chunk_push(work->pool, work->shared, gift);
}

bool work_take(work_stack *work, chunk_stack *source)
{
    chunk *item = chunk_pop(work->pool, source);
    if (!item)
        return false;
    chunk_release(work->pool, work->current);
    work_use(work, item);
    return true;
}
