/* In a snapshot: the weak table's entries, found by the object that they belong to. A weak reference's belongs to the
 * lull_weak, a buffer's to the lull_buffer, and a mapping to both its map and its key. Cleaners hold no object. */
#pragma once

#include "collectors/inspection/snapshot.h"

typedef struct weak_tie {
    uintptr_t object;
    const weak_entry *entry;
    const struct weak_tie *next; /* in the bucket */
} weak_tie;

typedef struct weak_index {
    const weak_tie **buckets; /* null if there are no entries */
    size_t mask;
} weak_index;

weak_index weak_index_build(const heap *heap, const weak_table *table);

/* The object's first tie from this one on, or null. */
static inline const weak_tie *weak_tie_from(const weak_tie *tie, uintptr_t object)
{
    while (tie && tie->object != object)
        tie = tie->next;
    return tie;
}

static inline const weak_tie *weak_index_find(const weak_index *index, uintptr_t object)
{
    return index->buckets ? weak_tie_from(index->buckets[hash_mix(object) & index->mask], object) : NULL;
}
