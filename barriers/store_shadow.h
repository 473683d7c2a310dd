/* VerifyStores: a digest of what the barrier, or the last pause, left in each slot. Stores into young objects then take
 * the slow path too. A store and its digest are made under one lock, so racing stores leave the two in agreement. */
#pragma once

#include "heap/heap.h"

typedef struct store_shadow {
    pthread_mutex_t lock; /* held only in no-safepoint sections */
    uint32_t digests[];   /* one for each word of the heap */
} store_shadow;

static inline size_t store_shadow_bytes(const heap *heap)
{
    return sizeof(store_shadow) + heap->reserved_bytes / WORD * sizeof(uint32_t);
}

/* No two objects within 32 GiB have the same, and none has that of NULL. */
static inline uint32_t store_digest(uintptr_t reference)
{
    return reference ? (uint32_t)(reference / WORD) | !(uint32_t)(reference / WORD) : 0;
}

static inline uint32_t *store_shadow_of(const heap *heap, const uintptr_t *slot)
{
    return &heap->shadow->digests[((uintptr_t)slot - heap->start) / WORD];
}
