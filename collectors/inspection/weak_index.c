#include "collectors/inspection/weak_index.h"

static void tie(const weak_index *index, weak_tie *fresh, uintptr_t object, const weak_entry *entry)
{
    const weak_tie **bucket = &index->buckets[hash_mix(object) & index->mask];
    *fresh = (weak_tie){object, entry, *bucket};
    *bucket = fresh;
}

weak_index weak_index_build(const heap *heap, const weak_table *table)
{
    size_t end = load_relaxed(table->end), buckets = 1;
    if (!load_relaxed(table->in_use))
        return (weak_index){0};
    while (buckets < 2 * end)
        buckets *= 2;
    weak_index index = {snapshot_memory(buckets * sizeof(void *)), buckets - 1};
    weak_tie *next = snapshot_memory(2 * end * sizeof *next);
    for (const weak_entry *entry = table->entries + 1; entry < table->entries + end; entry++) {
        weak_kind kind = load_relaxed(entry->kind);
        if (!entry->subject || !entry->owner)
            continue;
        if (kind == WEAK_REFERENCE || kind == WEAK_MAPPING)
            tie(&index, next++, entry->owner, entry);
        if (kind == WEAK_BUFFER || kind == WEAK_MAPPING)
            tie(&index, next++, heap_referent(heap, entry->subject), entry);
    }
    return index;
}
