#include "barriers/remembered_log.h"

#include "heap/large.h"
#include "support/sanitizer.h"

void remembered_init(remembered_log *log, chunk_pool *pool)
{
    __cds_lfs_init(&log->full);
    log->pool = pool;
}

void remembered_hand_over(remembered_log *log, chunk *part)
{
    add_relaxed(log->slots, part->count);
    cds_lfs_node_init(&part->node);
    sanitizer_release(part);
    cds_lfs_push(&log->full, &part->node);
}

void remembered_flush(remembered_log *log, chunk **part)
{
    if (*part)
        remembered_hand_over(log, *part);
    *part = NULL;
}

void remembered_merge(remembered_log *log, chunk **into, chunk **part)
{
    if (*part && *into) {
        for (uint32_t i = 0; i < (*part)->count; i++)
            remembered_add(log, into, (const uintptr_t *)(*part)->words[i]);
        chunk_release(log->pool, *part);
    } else if (*part) {
        *into = *part;
    }
    *part = NULL;
}

size_t remembered_take(remembered_log *log, chunk_stack *into)
{
    ASSERT_IN(WORLD_STOPPED);
    struct cds_lfs_head *head = __cds_lfs_pop_all(&log->full);
    for (chunk *part = (chunk *)head, *next; part; part = next) {
        sanitizer_acquire(part);
        next = (chunk *)part->node.next;
        chunk_push(log->pool, into, part);
    }
    return exchange_relaxed(log->slots, 0); /* relaxed: only a count */
}

/* A slot's low bit says meanwhile that it has been seen. Markers that read it ignore pointers into young regions. */
void remembered_add_distinct(remembered_log *log, chunk_stack *slots)
{
    ASSERT_IN(WORLD_STOPPED);
    chunk_stack distinct = {0};
    for (chunk *part; (part = chunk_pop(log->pool, slots)); chunk_push(log->pool, &distinct, part)) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < part->count; i++) {
            uintptr_t *slot = (uintptr_t *)part->words[i], reference = slot_load(slot);
            slot_store(slot, reference | 1);
            part->words[count] = part->words[i];
            count += !(reference & 1);
        }
        part->count = count;
    }
    chunk *added = NULL;
    FOR_EACH_POPPED (part, log->pool, &distinct) {
        for (uint32_t i = 0; i < part->count; i++) {
            uintptr_t *slot = (uintptr_t *)part->words[i];
            slot_store(slot, slot_load(slot) - 1);
            remembered_add(log, &added, slot);
        }
    }
    remembered_flush(log, &added);
}

static bool is_in_allocated_object(const heap *heap, uintptr_t slot)
{
    if (!heap_contains(heap, slot))
        return true;
    return heap_kind_of(heap, slot) == REGION_LARGE ? large_object_of(heap, slot) != 0 : bitmap_test(heap->live, slot);
}

void remembered_drop_dead(remembered_log *log, const heap *heap)
{
    chunk_stack parts = {0};
    chunk *kept = NULL;
    remembered_take(log, &parts);
    FOR_EACH_POPPED (part, log->pool, &parts)
        for (uint32_t i = 0; i < part->count; i++)
            if (is_in_allocated_object(heap, part->words[i]))
                remembered_add(log, &kept, (uintptr_t *)part->words[i]);
    remembered_flush(log, &kept);
}
