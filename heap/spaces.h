/* The allocators of small objects that are born old. Old and fixed space have one for each processor, as far as the
 * heap can spare each a region. The locks are held only in no-safepoint sections and pauses, one at a time. */
#pragma once

#include "heap/holes.h"
#include "support/shards.h"

typedef struct space_shard {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    hole_allocator old, fixed;
} space_shard;

typedef struct spaces {
    heap *heap;
    space_shard *shards;
    unsigned count;
    hole_allocator permanent; /* under the first shard's lock */
} spaces;

/* Its owner frees `shards`. */
bool spaces_init(spaces *self, heap *heap);
/* A cleared object of `bytes` with its header, in a region of this kind, or 0. `header` has no size yet. */
uintptr_t spaces_allocate(spaces *self, region_kind kind, uint64_t header, size_t bytes, bool may_overflow);
/* When marking ends: gives up the old and fixed regions, for the sweep to offer again. */
void spaces_reset(spaces *self);
