#include "support/index_pool.h"

enum { BATCH = 64 };

/* Linked from the first to the last. */
typedef struct batch {
    uint32_t first, last;
    size_t length;
} batch;

void index_pool_init(index_pool *pool)
{
    store_relaxed(*pool->end, 1);
    for (index_list *list = pool->lists; list < pool->lists + SHARDS; list++)
        pthread_mutex_init(&list->lock, NULL);
}

static uint32_t *link_of(const index_pool *pool, uint32_t index)
{
    return (uint32_t *)((char *)pool->links + index * pool->stride);
}

/* With the list's lock. */
static batch pop(const index_pool *pool, index_list *list, size_t most)
{
    batch taken = {list->first, .length = MIN(most, load_relaxed(list->length))};
    for (size_t count = 0; count < taken.length; count++)
        list->first = *link_of(pool, taken.last = list->first);
    store_relaxed(list->length, load_relaxed(list->length) - taken.length);
    return taken;
}

/* From the next list that has at least so many. */
static batch steal(index_pool *pool, unsigned own, size_t least)
{
    batch stolen = {0};
    for (unsigned step = 1; !stolen.length && step <= SHARDS; step++) {
        index_list *list = &pool->lists[(own + step) % SHARDS];
        if (load_relaxed(list->length) < least)
            continue;
        pthread_mutex_lock(&list->lock);
        stolen = pop(pool, list, BATCH);
        pthread_mutex_unlock(&list->lock);
    }
    return stolen;
}

static batch grow(const index_pool *pool)
{
    size_t first = load_relaxed(*pool->end), end;
    /* relaxed: this only decides who gets them. Whoever walks the table finds them committed, and zero. */
    do {
        end = MIN(first + BATCH, pool->capacity);
        if (end <= first || !pool->commit(pool->context, end))
            return (batch){0};
    } while (!cas_relaxed(*pool->end, &first, end));
    for (uint32_t index = (uint32_t)first; index + 1 < end; index++)
        *link_of(pool, index) = index + 1;
    return (batch){(uint32_t)first, (uint32_t)end - 1, end - first};
}

/* With the list's lock. */
static void push(const index_pool *pool, index_list *list, batch added)
{
    *link_of(pool, added.last) = list->first;
    list->first = added.first;
    store_relaxed(list->length, load_relaxed(list->length) + added.length);
}

uint32_t index_pool_take(index_pool *pool)
{
    unsigned own = shard_current(SHARDS);
    index_list *list = &pool->lists[own];
    pthread_mutex_lock(&list->lock);
    if (!load_relaxed(list->length)) {
        pthread_mutex_unlock(&list->lock);
        /* A list keeps a batch while the table can grow, or two would take the same one from each other. */
        batch found = steal(pool, own, (size_t)2 * BATCH);
        found = found.length ? found : grow(pool);
        found = found.length ? found : steal(pool, own, 1);
        if (!found.length)
            return 0;
        pthread_mutex_lock(&list->lock);
        push(pool, list, found);
    }
    uint32_t index = pop(pool, list, 1).first;
    store_relaxed(list->taken, load_relaxed(list->taken) + 1);
    pthread_mutex_unlock(&list->lock);
    return index;
}

void index_pool_give(index_pool *pool, uint32_t index)
{
    index_list *list = &pool->lists[shard_current(SHARDS)];
    pthread_mutex_lock(&list->lock);
    push(pool, list, (batch){index, index, 1});
    store_relaxed(list->taken, load_relaxed(list->taken) - 1);
    pthread_mutex_unlock(&list->lock);
}

size_t index_pool_taken(const index_pool *pool)
{
    size_t sum = 0;
    for (const index_list *list = pool->lists; list < pool->lists + SHARDS; list++)
        sum += load_relaxed(list->taken);
    return sum < pool->capacity ? sum : 0; /* it may have seen an entry given back, and not seen it taken */
}
