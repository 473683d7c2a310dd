#include "support/address_table.h"

#include "support/mapping.h"

#include <string.h>

/* Neighbours on a page get neighbouring buckets. */
static uint32_t *bucket_of(const address_table *table, uintptr_t key)
{
    return &table->buckets[(key / sizeof key + hash_mix(key >> 12)) & (table->capacity - 1)];
}

static address_entry *numbered(const address_table *table, size_t number)
{
    return number ? address_table_at(table, number - 1) : NULL;
}

/* The word that has the number of the key's entry, or the 0 that ends its bucket. */
static uint32_t *place_of(const address_table *table, uintptr_t key)
{
    uint32_t *place = bucket_of(table, key);
    while (*place && numbered(table, *place)->key != key)
        place = &numbered(table, *place)->next;
    return place;
}

static void enter(address_table *table, size_t number)
{
    address_entry *entry = numbered(table, number);
    uint32_t *bucket = bucket_of(table, entry->key);
    entry->next = *bucket;
    *bucket = (uint32_t)number;
}

static void grow(address_table *table)
{
    size_t capacity = MAX(2 * table->capacity, 1024), bytes_each = table->entry_bytes + sizeof *table->buckets;
    char *entries = capacity <= UINT32_MAX ? mapping_new(capacity * bytes_each, "a table") : NULL;
    if (!entries)
        error_fatal("could not grow a table of %zu entries: the process is out of memory", table->count);
    if (table->count)
        memcpy(entries, table->entries, table->count * table->entry_bytes);
    mapping_free(table->entries, table->capacity * bytes_each);
    table->entries = entries;
    table->capacity = capacity;
    table->buckets = address_table_at(table, capacity);
    for (size_t number = 1; number <= table->count; number++)
        enter(table, number);
}

void *address_table_find(const address_table *table, uintptr_t key)
{
    return table->count ? numbered(table, *place_of(table, key)) : NULL;
}

void *address_table_put(address_table *table, uintptr_t key)
{
    address_entry *entry = address_table_find(table, key);
    if (entry)
        return entry;
    if (table->count == table->capacity)
        grow(table);
    entry = memset(address_table_at(table, table->count++), 0, table->entry_bytes);
    entry->key = key;
    enter(table, table->count);
    return entry;
}

void address_table_remove(address_table *table, void *entry)
{
    const address_entry *gone = entry, *last = numbered(table, table->count);
    uint32_t *place = place_of(table, gone->key), number = *place;
    *place = gone->next;
    if (gone != last) {
        *place_of(table, last->key) = number;
        memcpy(entry, last, table->entry_bytes);
    }
    table->count--;
}
