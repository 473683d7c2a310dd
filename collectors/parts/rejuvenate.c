#include "collectors/parts/rejuvenate.h"

#include "collectors/parts/roots.h"
#include "heap/large.h"

enum { REGION_PER_LIVE_BYTES = 8 };

static bool rejuvenate_region(const parts *parts, size_t index)
{
    heap *heap = parts->heap;
    const region *old = &heap->regions[index];
    if (heap_kind(heap, index) != REGION_OLD || !heap_keeps_young(heap, index) ||
        old->live_bytes > heap->region_bytes / REGION_PER_LIVE_BYTES || !holes_withdraw(heap, index))
        return false;
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    sub_relaxed(heap->old_bytes, old->live_bytes);
    bitmap_copy(heap->marks, heap->live, start, end);
    bitmap_clear(heap->live, start, end);
    young_keep_region(parts->young, index);
    bitmap_clear(heap->marks, start, end);
    return true;
}

typedef struct remembering {
    const parts *parts;
    chunk *slots;
} remembering;

static bool names_young(const parts *parts, const uintptr_t *slot)
{
    return heap_has(parts->heap, slot_load(slot), IS_YOUNG);
}

static void remember(void *context, uintptr_t *slot)
{
    remembering *self = context;
    if (names_young(self->parts, slot))
        remembered_add(&self->parts->barrier->log, &self->slots, slot);
}

static void remember_fields(remembering *self, size_t index)
{
    const heap *heap = self->parts->heap;
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    if (heap_kind(heap, index) == REGION_LARGE)
        large_visit_slots(heap, start, end, remember, self);
    else if (kind_has(heap_kind(heap, index), HAS_BITMAP))
        FOR_EACH_OBJECT (object, heap->live, start, end)
            object_visit(object, header_of(object), remember, self);
}

static void remember_handle(void *context, uintptr_t *slot)
{
    const parts *parts = ((remembering *)context)->parts;
    if (handle_pins((lull_handle *)slot))
        root_tables_repin(parts->roots, parts->heap, (lull_handle *)slot, *slot, *slot);
    else
        remember(context, slot);
}

static void remember_tables(remembering *self)
{
    const parts *parts = self->parts;
    roots_visit(parts, ROOTS_HANDLES, (root_visitor){.scan.context = self, .visit_slot = remember_handle});
    for (size_t index = 1; index < load_relaxed(parts->weak->end); index++) {
        weak_entry *entry = &parts->weak->entries[index];
        if (names_young(parts, &entry->subject) || names_young(parts, &entry->owner))
            weak_table_list_young(parts->weak, entry);
        remember(self, &entry->value);
    }
}

void rejuvenate_pinned_regions(const parts *parts)
{
    bool found = false;
    for (size_t index = 0; heap_is_pin_fragmented(parts->heap) && index < parts->heap->region_count; index++)
        found |= rejuvenate_region(parts, index);
    if (!found)
        return;
    remembering self = {.parts = parts};
    for (size_t index = 0; index < load_relaxed(parts->heap->region_end); index++)
        remember_fields(&self, index);
    remember_tables(&self);
    remembered_flush(&parts->barrier->log, &self.slots);
}
