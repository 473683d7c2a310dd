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

static uint64_t changed_head(uint64_t head, uint32_t index)
{
    return ((head >> 32) + 1) << 32 | index;
}

void chunk_push(chunk_pool *pool, chunk_stack *stack, chunk *item)
{
    uint64_t head = load_relaxed(stack->head);
    /* release: pairs with chunk_pop, which must see the link and the words. */
    do
        store_relaxed(item->next, (uint32_t)head);
    while (!atomic_compare_exchange_weak_explicit(&stack->head, &head,
                                                  changed_head(head, (uint32_t)(item - pool->chunks)),
                                                  memory_order_release, memory_order_relaxed));
}

chunk *chunk_pop(chunk_pool *pool, chunk_stack *stack)
{
    /* acquire: pairs with chunk_push. */
    uint64_t head = atomic_load_explicit(&stack->head, memory_order_acquire);
    while ((uint32_t)head) {
        chunk *item = &pool->chunks[(uint32_t)head];
        if (atomic_compare_exchange_weak_explicit(&stack->head, &head, changed_head(head, load_relaxed(item->next)),
                                                  memory_order_acquire, memory_order_acquire))
            return item;
    }
    return NULL;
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
