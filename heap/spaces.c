#include "heap/spaces.h"

#include "heap/types.h"
#include "support/metadata.h"

#include <string.h>

enum { REGIONS_PER_SHARD = 64 };

bool spaces_init(spaces *self, heap *heap)
{
    self->heap = heap;
    self->count = (unsigned)MAX(MIN(MIN(heap->machine->processors, SHARDS), heap->region_count / REGIONS_PER_SHARD), 1);
    self->shards = metadata_allocate(self->count * sizeof *self->shards);
    for (unsigned shard = 0; self->shards && shard < self->count; shard++)
        pthread_mutex_init(&self->shards[shard].lock, NULL);
    return self->shards != NULL;
}

static uintptr_t allocate_in(spaces *self, space_shard *shard, region_kind kind, uint64_t header, size_t bytes,
                             bool overflows)
{
    heap *heap = self->heap;
    hole_allocator *holes = kind == REGION_OLD ? &shard->old : kind == REGION_FIXED ? &shard->fixed : &self->permanent;
    /* What is left round an object that needs more than its header can say is a hole after the next sweep. */
    size_t alignment = MAX(layout_of(header)->alignment, WORD);
    size_t padded = bytes + less_or_zero(alignment, 2 * WORD);
    uintptr_t object = 0;
    pthread_mutex_lock(&shard->lock);
    if (!overflows || holes_overflow(holes, heap, padded + WORD, kind))
        object = holes_place(holes, heap, header, padded, topology_current_node(heap->machine), kind);
    if (object) {
        object = round_up(object, alignment);
        memset((void *)object, 0, bytes - WORD);
        header_set(object, header | bytes / WORD << SIZE_SHIFT);
        heap_add_old(heap, object, bytes);
    }
    pthread_mutex_unlock(&shard->lock);
    return object;
}

uintptr_t spaces_allocate(spaces *self, region_kind kind, uint64_t header, size_t bytes, bool may_overflow)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    unsigned count = kind == REGION_PERMANENT ? 1 : self->count, own = shard_current(count);
    uintptr_t object = 0;
    for (unsigned step = 0; !object && step < count; step++) /* the others may own the last holes */
        object = allocate_in(self, &self->shards[(own + step) % count], kind, header, bytes, false);
    return object || !may_overflow ? object : allocate_in(self, &self->shards[own], kind, header, bytes, true);
}

void spaces_reset(spaces *self)
{
    ASSERT_IN(WORLD_STOPPED);
    for (space_shard *shard = self->shards; shard < self->shards + self->count; shard++) {
        holes_reset(&shard->old);
        holes_reset(&shard->fixed);
    }
}
