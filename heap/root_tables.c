#include "heap/root_tables.h"

#include "heap/object.h"
#include "support/metadata.h"

#define END_OF_LIST UINT32_MAX

enum { PINS_IN_A_ROW = 64 }; /* handles that share a list of young pins */

size_t root_tables_capacity(size_t heap_bytes)
{
    /* One for each of the smallest objects that the heap could hold. */
    return MIN(MAX(heap_bytes / (2 * WORD), (size_t)1 << 23), (size_t)1 << 30);
}

static bool commit_handles(void *context, size_t count)
{
    root_tables *tables = context;
    return extent_commit(&tables->handle_space, count * sizeof(lull_handle)) &&
           extent_commit(&tables->next_pins, count * sizeof(uint32_t));
}

bool root_tables_init(root_tables *tables, size_t handle_capacity)
{
    pthread_mutex_init(&tables->lock, NULL);
    CDS_INIT_LIST_HEAD(&tables->ranges);
    for (size_t list = 0; list < SHARDS; list++)
        store_relaxed(tables->young_pins[list].first, END_OF_LIST);
    tables->handle_capacity = handle_capacity;
    tables->handles = extent_reserve(&tables->handle_space, handle_capacity * sizeof(lull_handle), "handles");
    if (!tables->handles)
        return false;
    tables->free_handles = (index_pool){&tables->handles->next_free, sizeof(lull_handle), handle_capacity,
                                        &tables->handle_end,         commit_handles,      .context = tables};
    index_pool_init(&tables->free_handles);
    return extent_reserve(&tables->next_pins, handle_capacity * sizeof(uint32_t), "fibers");
}

void root_tables_destroy(root_tables *tables)
{
    extent_free(&tables->handle_space);
    extent_free(&tables->next_pins);
    if (!tables->handles)
        return;
    root_range *range, *next;
    cds_list_for_each_entry_safe (range, next, &tables->ranges, link)
        metadata_free(range);
}

lull_handle *root_tables_new_handle(root_tables *tables, bool pins)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    uint32_t index = index_pool_take(&tables->free_handles);
    if (!index)
        return NULL;
    tables->handles[index].next_free = pins;
    return &tables->handles[index];
}

void root_tables_free_handle(root_tables *tables, lull_handle *handle)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    index_pool_give(&tables->free_handles, (uint32_t)(handle - tables->handles));
}

/* Whether the region's first pin makes it one more of the pinned ones. */
static bool pins_decide(const heap *heap, uintptr_t object)
{
    return !heap_has(heap, object, IS_LARGE | HAS_BLOCKS) && !heap_region_of(heap, object)->ambiguous_pins;
}

void root_tables_release(root_tables *tables, uintptr_t start, size_t bytes)
{
    if (!tables->releases)
        return;
    /* relaxed: only pauses read these. */
    root_release *entry = &tables->releases[add_relaxed(tables->release_count, 1) % ROOT_RELEASES];
    store_relaxed(entry->start, start);
    store_relaxed(entry->bytes, bytes);
}

void root_tables_repin(root_tables *tables, heap *heap, lull_handle *handle, uintptr_t from, uintptr_t to)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    if (!handle_pins(handle))
        return;
    if (heap_contains(heap, to) && add_relaxed(heap_region_of(heap, to)->pins, 1) == 0 && pins_decide(heap, to))
        add_relaxed(heap->pinned_regions, 1);
    if (heap_contains(heap, from) && sub_relaxed(heap_region_of(heap, from)->pins, 1) == 1 && pins_decide(heap, from))
        sub_relaxed(heap->pinned_regions, 1);
    if (tables->releases && heap_contains(heap, from) && !heap_is_plain(heap, from))
        root_tables_release(tables, from, object_end(from, header_of(from)) - from);
    uint32_t unlisted = 0;
    if (!heap_has(heap, to, IS_YOUNG) || !cas_relaxed(handle->next_listed, &unlisted, END_OF_LIST))
        return;
    uint32_t index = (uint32_t)(handle - tables->handles), list = index / PINS_IN_A_ROW % SHARDS;
    store_relaxed(handle->next_listed, exchange_relaxed(tables->young_pins[list].first, index));
    shard_mask_add(&tables->with_young_pins, list);
}

void root_tables_add_range(root_tables *tables, root_range *range)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    pthread_mutex_lock(&tables->lock);
    cds_list_add_tail(&range->link, &tables->ranges);
    pthread_mutex_unlock(&tables->lock);
}

void root_tables_pass_key_on(root_tables *tables, uintptr_t key, uint64_t serial)
{
    root_range *range;
    pthread_mutex_lock(&tables->lock);
    cds_list_for_each_entry (range, &tables->ranges, link)
        if (range->key == key && !range->successor)
            range->successor = serial;
    pthread_mutex_unlock(&tables->lock);
}

root_range *root_tables_remove_range(root_tables *tables, uintptr_t key, uint64_t last_serial)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    root_range *range, *found = NULL;
    pthread_mutex_lock(&tables->lock);
    cds_list_for_each_entry (range, &tables->ranges, link) {
        if (range->key == key && range->serial <= last_serial &&
            (!range->successor || range->successor > last_serial)) {
            found = range;
            break;
        }
    }
    if (found) {
        cds_list_del(&found->link);
        root_tables_release(tables, (uintptr_t)found->start, found->bytes);
    }
    pthread_mutex_unlock(&tables->lock);
    return found;
}

void root_tables_visit_young_pins(root_tables *tables, size_t list, const heap *heap, pin_visitor *visit, void *context)
{
    ASSERT_IN(WORLD_STOPPED);
    for (_Atomic uint32_t *link = &tables->young_pins[list].first; load_relaxed(*link) != END_OF_LIST;) {
        lull_handle *handle = &tables->handles[load_relaxed(*link)];
        /* Visiting an earlier pin may have marked the region for promotion. */
        region_kind kind = heap_kind_of(heap, handle->object);
        if (handle_pins(handle) && (kind_has(kind, IS_YOUNG) || kind == REGION_FROM_PROMOTING)) {
            visit(context, handle->object);
            link = &handle->next_listed;
        } else {
            store_relaxed(*link, load_relaxed(handle->next_listed));
            store_relaxed(handle->next_listed, 0);
        }
    }
    if (load_relaxed(tables->young_pins[list].first) == END_OF_LIST)
        atomic_fetch_and_explicit(&tables->with_young_pins, ~((uint64_t)1 << list), memory_order_relaxed);
}
