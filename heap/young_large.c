#include "heap/young_large.h"

#include "heap/large.h"

/* Surviving costs only a look at the entry, so an object stays young for many pauses, or for eight budgets. */
enum { OLDEST = 64, AGE_PER_BUDGET = 8 };

#define FOR_EACH_ENTRY(entry, table)                                                                         \
    for (young_large_entry *entry = (table)->entries,                                                        \
                           *entry##_end = (entry) + MIN(load_relaxed((table)->count), YOUNG_LARGE_CAPACITY); \
         (entry) < entry##_end; (entry)++)

static size_t bytes_of(const young_large_entry *entry)
{
    return large_run_bytes(prefix_of(entry->object)->bytes);
}

bool young_large_add(heap *heap, uintptr_t object)
{
    young_large *table = heap->young_large;
    size_t index = add_relaxed(table->count, 1);
    if (index >= YOUNG_LARGE_CAPACITY)
        return false;
    table->entries[index] = (young_large_entry){.object = object};
    store_relaxed(prefix_of(object)->young, (uint16_t)(index + 1));
    add_relaxed(table->new_bytes, bytes_of(&table->entries[index]));
    return true;
}

void young_large_begin_pause(heap *heap)
{
    FOR_EACH_ENTRY (entry, heap->young_large) {
        bool is_reached = load_relaxed(heap_region_of(heap, entry->object)->pins) != 0;
        for (size_t i = 0; i < YOUNG_LARGE_SLOTS; i++) {
            const uintptr_t *slot = load_relaxed(entry->slots[i]);
            if (slot && slot_load(slot) == entry->object)
                is_reached = true;
            else
                store_relaxed(entry->slots[i], NULL);
        }
        store_relaxed(entry->is_reached, is_reached);
    }
}

/* relaxed: the leader reads the entries after the workers have ended. */
void young_large_reach(const heap *heap, uintptr_t reference, const uintptr_t *old_slot)
{
    young_large_entry *entry = young_large_entry_of(heap, reference);
    if (!entry)
        return;
    store_relaxed(entry->is_reached, true);
    for (size_t i = 0; old_slot && i < YOUNG_LARGE_SLOTS; i++)
        if (load_relaxed(entry->slots[i]) == old_slot)
            return;
    for (size_t i = 0; old_slot && i < YOUNG_LARGE_SLOTS; i++) {
        const uintptr_t *seen = NULL;
        if (cas_relaxed(entry->slots[i], &seen, old_slot))
            return;
    }
    if (old_slot)
        store_relaxed(entry->has_many_slots, true);
}

static bool may_free(const heap *heap, uintptr_t object, young_large_freedom freedom)
{
    if (freedom != FREE_ALL && header_has_references(header_of(object)))
        return false;
    /* The regions between its first and its last are its own, and as new as itself. */
    return freedom != FREE_FRESH_BYTES ||
           !(heap_was_old(heap, heap_index_of(heap, object), heap->epoch) ||
             heap_was_old(heap, heap_index_of(heap, object + prefix_of(object)->bytes - 1), heap->epoch));
}

size_t young_large_judge(heap *heap, young_large_freedom freedom, bool is_due, unsigned most_pauses)
{
    size_t tenured = 0;
    FOR_EACH_ENTRY (entry, heap->young_large) {
        if (!load_relaxed(entry->is_reached) && may_free(heap, entry->object, freedom))
            continue;
        store_relaxed(entry->is_reached, true);
        entry->age += is_due ? AGE_PER_BUDGET : 1;
        if (load_relaxed(entry->has_many_slots) || entry->age > MIN(most_pauses, OLDEST)) {
            store_relaxed(prefix_of(entry->object)->young, 0);
            tenured += bytes_of(entry);
        }
    }
    return tenured;
}

bool young_large_is_dying(const heap *heap, uintptr_t reference)
{
    const young_large_entry *entry = young_large_entry_of(heap, reference);
    return entry && !load_relaxed(entry->is_reached);
}

static void keep(young_large *table, size_t count)
{
    store_relaxed(table->count, table->survivors = count);
    store_relaxed(table->new_bytes, 0);
}

bool young_large_free_dead(heap *heap)
{
    young_large *table = heap->young_large;
    size_t kept = 0;
    bool had_references = false;
    FOR_EACH_ENTRY (entry, table) {
        if (!load_relaxed(entry->is_reached)) {
            had_references |= header_has_references(header_of(entry->object));
            large_free(heap, entry->object);
        } else if (load_relaxed(prefix_of(entry->object)->young)) {
            table->entries[kept++] = *entry;
            store_relaxed(prefix_of(entry->object)->young, (uint16_t)kept);
        }
    }
    keep(table, kept);
    return had_references;
}

size_t young_large_tenure_all(heap *heap)
{
    ASSERT_IN(WORLD_STOPPED);
    size_t bytes = 0;
    FOR_EACH_ENTRY (entry, heap->young_large) {
        store_relaxed(prefix_of(entry->object)->young, 0);
        bytes += bytes_of(entry);
    }
    keep(heap->young_large, 0);
    return bytes;
}
