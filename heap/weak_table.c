#include "heap/weak_table.h"

#define NOT_LINKED UINT32_MAX

enum { ENTRIES_PER_CLAIM = 256 };

size_t weak_table_capacity(size_t heap_bytes)
{
    /* With this many, the entries are as large as the heap. */
    return MIN(MAX(heap_bytes / sizeof(weak_entry), (size_t)1 << 22), (size_t)1 << 30);
}

bool weak_table_init(weak_table *table, chunk_pool *pool, size_t capacity)
{
    pthread_mutex_init(&table->lock, NULL);
    table->pool = pool;
    table->buckets = 1;
    store_relaxed(table->end, 1);
    const char *purpose = "weak references";
    table->entries = extent_reserve(&table->entry_space, capacity * sizeof(weak_entry), purpose);
    table->links = table->entries ? extent_reserve(&table->link_space, capacity * sizeof(weak_link), purpose) : NULL;
    table->waits = table->links ? extent_reserve(&table->wait_space, capacity * sizeof(weak_wait), purpose) : NULL;
    return table->waits != NULL;
}

void weak_table_destroy(weak_table *table)
{
    extent_free(&table->entry_space);
    extent_free(&table->link_space);
    extent_free(&table->wait_space);
}

static bool commit_entries(weak_table *table, size_t count)
{
    return extent_commit(&table->entry_space, count * sizeof(weak_entry)) &&
           extent_commit(&table->link_space, count * sizeof(weak_link)) &&
           extent_commit(&table->wait_space, count * sizeof(weak_wait));
}

size_t weak_table_bytes(const weak_table *table)
{
    return load_relaxed(table->end) * (sizeof(weak_entry) + sizeof(weak_link));
}

static uint32_t index_of(const weak_table *table, const weak_entry *entry)
{
    return (uint32_t)(entry - table->entries);
}

/* The largest power of two that is not above the number of buckets. */
static size_t half_round(const weak_table *table)
{
    return (size_t)1 << (63 - __builtin_clzll(table->buckets));
}

static uint32_t *bucket_for(const weak_table *table, uint32_t hash)
{
    size_t half = half_round(table), bucket = hash & (2 * half - 1);
    return &table->links[bucket < table->buckets ? bucket : bucket - half].bucket;
}

static void link_entry(weak_table *table, uint32_t index)
{
    weak_link *link = &table->links[index];
    uint32_t *first = bucket_for(table, link->hash);
    link->next = *first;
    link->previous = 0;
    table->links[*first].previous = index; /* harmless for entry 0 */
    *first = index;
}

static void split_bucket(weak_table *table)
{
    uint32_t *first = &table->links[table->buckets - half_round(table)].bucket, index = *first;
    *first = 0;
    table->buckets++;
    while (index) {
        uint32_t next = table->links[index].next;
        link_entry(table, index);
        index = next;
    }
}

weak_entry *weak_table_add(weak_table *table, weak_kind kind, uint32_t hash)
{
    ASSERT_IN(WEAK_TABLE_LOCKED);
    uint32_t index = table->first_unused;
    if (index)
        table->first_unused = table->entries[index].next;
    else if (commit_entries(table, load_relaxed(table->end) + 1))
        index = (uint32_t)add_relaxed(table->end, 1);
    else
        return NULL;
    weak_entry *entry = &table->entries[index];
    store_relaxed(entry->kind, kind);
    store_relaxed(entry->state, load_relaxed(entry->state) & WEAK_LISTED);
    entry->generation = table->generation;
    add_relaxed(table->in_use, 1);
    if (kind == WEAK_MAPPING)
        add_relaxed(table->mappings, 1);
    if (kind == WEAK_CLEANER) {
        add_relaxed(table->cleaners, 1);
        add_relaxed(table->cleaners_made, 1);
    }
    if (kind >= WEAK_MAPPING) {
        table->links[index].hash = hash;
        link_entry(table, index);
        if (++table->indexed > table->buckets)
            split_bucket(table);
    }
    return entry;
}

weak_entry *weak_table_find(const weak_table *table, weak_kind kind, uint32_t hash, uintptr_t subject, uintptr_t owner)
{
    ASSERT_IN(WEAK_TABLE_LOCKED);
    for (uint32_t index = *bucket_for(table, hash); index; index = table->links[index].next) {
        weak_entry *entry = &table->entries[index];
        if (table->links[index].hash == hash && load_relaxed(entry->kind) == kind &&
            slot_load(&entry->subject) == subject && (kind != WEAK_MAPPING || slot_load(&entry->owner) == owner))
            return entry;
    }
    return NULL;
}

void weak_table_unlink(weak_table *table, weak_entry *entry)
{
    ASSERT_IN(WEAK_TABLE_LOCKED);
    weak_link *link = &table->links[index_of(table, entry)];
    if (load_relaxed(entry->kind) < WEAK_MAPPING || link->previous == NOT_LINKED)
        return;
    *(link->previous ? &table->links[link->previous].next : bucket_for(table, link->hash)) = link->next;
    table->links[link->next].previous = link->previous;
    link->previous = NOT_LINKED;
    table->indexed--;
}

void weak_table_remove(weak_table *table, weak_entry *entry)
{
    weak_table_unlink(table, entry);
    if (load_relaxed(entry->kind) == WEAK_MAPPING)
        sub_relaxed(table->mappings, 1);
    if (load_relaxed(entry->kind) == WEAK_CLEANER && load_relaxed(entry->state) & WEAK_ENDED)
        sub_relaxed(table->waiting_cleaners, 1);
    if (load_relaxed(entry->kind) == WEAK_CLEANER)
        sub_relaxed(table->cleaners, 1);
    sub_relaxed(table->in_use, 1);
    store_relaxed(entry->kind, WEAK_UNUSED);
    slot_store(&entry->subject, 0);
    slot_store(&entry->owner, 0);
    slot_store(&entry->value, 0);
    entry->next = table->first_unused;
    table->first_unused = index_of(table, entry);
}

weak_entry *weak_table_take_ended(weak_table *table)
{
    ASSERT_IN(WEAK_TABLE_LOCKED);
    if (weak_table_is_clearing(table))
        return NULL;
    /* acquire: pairs with end_entry, for the links. */
    if (!table->first_taken && load_relaxed(table->first_ended))
        table->first_taken = atomic_exchange_explicit(&table->first_ended, 0, memory_order_acquire);
    if (!table->first_taken)
        return NULL;
    weak_entry *entry = &table->entries[table->first_taken];
    table->first_taken = entry->next;
    return entry;
}

bool weak_table_list_young(weak_table *table, weak_entry *entry)
{
    /* relaxed: a clearer may set the other bit, and neither publishes anything. */
    if (atomic_fetch_or_explicit(&entry->state, WEAK_LISTED, memory_order_relaxed) & WEAK_LISTED)
        return false;
    chunk_add(table->pool, &table->young_part, &table->young, (uintptr_t)entry);
    return true;
}

static void end_entry(weak_table *table, weak_entry *entry)
{
    /* relaxed: this only decides who pushes it. */
    if (atomic_fetch_or_explicit(&entry->state, WEAK_ENDED, memory_order_relaxed) & WEAK_ENDED)
        return;
    if (load_relaxed(entry->kind) == WEAK_CLEANER)
        add_relaxed(table->waiting_cleaners, 1);
    entry->next = load_relaxed(table->first_ended);
    SCHEDULE_POINT(ENDING_WEAK_ENTRY);
    /* release: pairs with weak_table_take_ended. */
    while (!atomic_compare_exchange_weak_explicit(&table->first_ended, &entry->next, index_of(table, entry),
                                                  memory_order_release, memory_order_relaxed))
        continue;
    store_relaxed(table->has_news, true);
}

void weak_table_clear_slot(weak_table *table, weak_entry *entry, uintptr_t *slot)
{
    /* acq_rel: pairs with a reader's check that the slot has not changed, in runtime/references/entries.c. */
    (void)__atomic_exchange_n(slot, 0, __ATOMIC_ACQ_REL);
    if (slot == &entry->owner || (slot == &entry->subject && load_relaxed(entry->kind) != WEAK_REFERENCE))
        end_entry(table, entry);
}

void weak_table_announce(weak_table *table)
{
    /* relaxed: a clearer that races with this wakes the listener itself. */
    if (load_relaxed(table->has_news) && exchange_relaxed(table->has_news, false))
        event_count_signal(&table->announcements, INT_MAX);
}

void weak_walk_begin(weak_table *table)
{
    store_relaxed(table->walk_done, 1);
    store_relaxed(table->walk_next, 1);
    store_relaxed(table->walk_end, load_relaxed(table->in_use) ? load_relaxed(table->end) : 1);
}

bool weak_walk_claim(weak_table *table, weak_entry **first, weak_entry **end)
{
    if (weak_walk_is_over(table))
        return false;
    size_t index = add_relaxed(table->walk_next, ENTRIES_PER_CLAIM), limit = load_relaxed(table->walk_end);
    if (index >= limit)
        return false;
    *first = table->entries + index;
    *end = table->entries + MIN(index + ENTRIES_PER_CLAIM, limit);
    return true;
}
