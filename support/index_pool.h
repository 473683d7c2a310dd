/* The unused entries of a table that grows from its start: a list for each processor, linked through the entries.
 *
 * An empty list takes a batch from one that can spare it before the table grows, so entries that one thread frees and
 * another takes are used again. No thread holds two of the locks, or waits for anything under one. Callers are in a
 * no-safepoint section or a pause, so no stopped thread and no child of a fork finds a lock held. */
#pragma once

#include "support/os.h"
#include "support/shards.h"

typedef struct index_list {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    uint32_t first;
    _Atomic size_t length; /* these change under the lock too */
    _Atomic size_t taken;  /* less those given back here, so only the sum means anything */
} index_list;

typedef struct index_pool {
    uint32_t *links; /* entry 0's; that entry is never used */
    size_t stride, capacity;
    _Atomic size_t *end;                         /* of the entries that have been listed; it starts at 1 */
    bool (*commit)(void *context, size_t count); /* makes so many entries writable */
    void *context;
    index_list lists[SHARDS];
} index_pool;

/* The caller has set all but the lists. */
void index_pool_init(index_pool *pool);
/* 0 if the table is full. */
uint32_t index_pool_take(index_pool *pool);
void index_pool_give(index_pool *pool, uint32_t index);
/* Exact only while nobody takes or gives. */
size_t index_pool_taken(const index_pool *pool);
