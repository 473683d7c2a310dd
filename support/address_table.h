/* A hash table by address, whose entries lie side by side. It calls no allocator, so a pause may change it.
 *
 * A removal moves the last entry into the gap. So a walk from the last entry down may be interrupted by any changes,
 * and still meets each entry that was there throughout. */
#pragma once

#include "support/basics.h"

/* An entry may be a longer struct that starts with this. */
typedef struct address_entry {
    uintptr_t key, value;
    uint32_t next; /* in its bucket, counted from 1 */
} address_entry;

typedef struct address_table {
    size_t entry_bytes; /* all that an empty one needs */
    size_t count, capacity;
    char *entries;
    uint32_t *buckets;
} address_table;

/* Entries move when the table changes. */
void *address_table_find(const address_table *table, uintptr_t key);
/* Finds the entry, or adds one that is zero but for its key. Fatal if the kernel gives no memory. */
void *address_table_put(address_table *table, uintptr_t key);
void address_table_remove(address_table *table, void *entry);

HOT void *address_table_at(const address_table *table, size_t index)
{
    return table->entries + index * table->entry_bytes;
}

/* The next entry of a walk, or null. The cursor starts as SIZE_MAX. */
HOT void *address_table_walk(const address_table *table, size_t *cursor)
{
    *cursor = MIN(*cursor, table->count);
    return *cursor ? address_table_at(table, --*cursor) : NULL;
}
