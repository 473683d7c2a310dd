#include "heap/weak_table.h"

#define NOT_LINKED UINT32_MAX

enum { ENTRIES_PER_CLAIM = 256, COUNTED_TOGETHER = 30 };

_Static_assert(SHARDS << WEAK_SHARD_SHIFT <= UINT8_MAX + 1, "an entry's state has room for its shard");

size_t weak_table_capacity(size_t heap_bytes)
{
    /* With this many, the entries are as large as the heap. */
    return MIN(MAX(heap_bytes / sizeof(weak_entry), (size_t)1 << 22), (size_t)1 << 30);
}

static bool commit_entries(void *context, size_t count)
{
    weak_table *table = context;
    return extent_commit(&table->entry_space, count * sizeof(weak_entry)) &&
           extent_commit(&table->link_space, count * sizeof(weak_link)) &&
           extent_commit(&table->wait_space, count * sizeof(weak_wait));
}

bool weak_table_init(weak_table *table, chunk_pool *pool, size_t capacity)
{
    for (weak_shard *shard = table->shards; shard < table->shards + SHARDS; shard++) {
        pthread_mutex_init(&shard->lock, NULL);
        shard->buckets = 1;
    }
    table->pool = pool;
    const char *purpose = "weak references";
    table->entries = extent_reserve(&table->entry_space, capacity * sizeof(weak_entry), purpose);
    table->links = table->entries ? extent_reserve(&table->link_space, capacity * sizeof(weak_link), purpose) : NULL;
    table->waits = table->links ? extent_reserve(&table->wait_space, capacity * sizeof(weak_wait), purpose) : NULL;
    if (!table->waits)
        return false;
    table->unused = (index_pool){&table->entries->next, sizeof(weak_entry), capacity,
                                 &table->end,           commit_entries,     .context = table};
    index_pool_init(&table->unused);
    return extent_commit(&table->link_space, SHARDS * sizeof(weak_link)) ||
           error_set("Could not commit memory for %s: raise `ulimit -d`.", purpose);
}

void weak_table_destroy(weak_table *table)
{
    extent_free(&table->entry_space);
    extent_free(&table->link_space);
    extent_free(&table->wait_space);
}

size_t weak_table_bytes(const weak_table *table)
{
    return load_relaxed(table->end) * (sizeof(weak_entry) + sizeof(weak_link));
}

static uint32_t index_of(const weak_table *table, const weak_entry *entry)
{
    return (uint32_t)(entry - table->entries);
}

static size_t number_of(const weak_table *table, const weak_shard *shard)
{
    return (size_t)(shard - table->shards);
}

/* The largest power of two that is not above the number of buckets. */
static size_t half_round(const weak_shard *shard)
{
    return (size_t)1 << (63 - __builtin_clzll(shard->buckets));
}

static uint32_t *bucket_at(const weak_table *table, const weak_shard *shard, size_t bucket)
{
    return &table->links[bucket * SHARDS + number_of(table, shard)].bucket;
}

static uint32_t *bucket_for(weak_table *table, uint32_t hash)
{
    const weak_shard *shard = weak_shard_for_hash(table, hash);
    size_t half = half_round(shard), bucket = hash & (2 * half - 1);
    return bucket_at(table, shard, bucket < shard->buckets ? bucket : bucket - half);
}

static void link_entry(weak_table *table, uint32_t index)
{
    weak_link *link = &table->links[index];
    uint32_t *first = bucket_for(table, link->hash);
    link->next = *first;
    link->previous = 0;
    if (*first)
        table->links[*first].previous = index;
    *first = index;
}

/* A shard with more than its share of the entries gets no more than its share of the links that are committed. */
static void split_bucket(weak_table *table, weak_shard *shard)
{
    if ((shard->buckets + 1) * SHARDS > load_relaxed(table->end))
        return;
    uint32_t *first = bucket_at(table, shard, shard->buckets - half_round(shard)), index = *first;
    *first = 0;
    shard->buckets++;
    while (index) {
        uint32_t next = table->links[index].next;
        link_entry(table, index);
        index = next;
    }
}

weak_entry *weak_table_add(weak_table *table, weak_shard *shard, weak_kind kind, uint32_t hash)
{
    ASSERT_IN(WEAK_TABLE_LOCKED);
    ASSERT(kind < WEAK_MAPPING || shard == weak_shard_for_hash(table, hash));
    uint32_t index = index_pool_take(&table->unused);
    if (!index)
        return NULL;
    weak_entry *entry = &table->entries[index];
    store_relaxed(entry->state,
                  (uint8_t)((load_relaxed(entry->state) & WEAK_LISTED) | number_of(table, shard) << WEAK_SHARD_SHIFT));
    atomic_store_explicit(&entry->kind, kind, memory_order_release); /* release: pairs with weak_table_kind_in */
    entry->generation = table->generation;
    if (!shard->in_use++)
        add_relaxed(table->in_use, 1);
    if (kind == WEAK_MAPPING && !shard->mappings++)
        add_relaxed(table->mappings, 1);
    if (kind == WEAK_CLEANER) {
        add_relaxed(table->cleaners, 1);
        add_relaxed(table->cleaners_made, 1);
    }
    if (kind >= WEAK_MAPPING) {
        table->links[index].hash = hash;
        link_entry(table, index);
        if (++shard->indexed > shard->buckets)
            split_bucket(table, shard);
    }
    return entry;
}

weak_entry *weak_table_find(weak_table *table, weak_kind kind, uint32_t hash, uintptr_t subject, uintptr_t owner)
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

weak_kind weak_table_kind_in(weak_table *table, const weak_shard *shard, const weak_entry *entry)
{
    ASSERT_IN(WEAK_TABLE_LOCKED);
    /* acquire: a kind that another shard has just given it comes with that shard's number, or a later one. None of
     * those is this shard's, whose lock the caller has. */
    weak_kind kind = atomic_load_explicit(&entry->kind, memory_order_acquire);
    return weak_shard_of(table, entry) == shard ? kind : WEAK_UNUSED;
}

void weak_table_unlink(weak_table *table, weak_entry *entry)
{
    ASSERT_IN(WEAK_TABLE_LOCKED);
    weak_link *link = &table->links[index_of(table, entry)];
    if (load_relaxed(entry->kind) < WEAK_MAPPING || link->previous == NOT_LINKED)
        return;
    *(link->previous ? &table->links[link->previous].next : bucket_for(table, link->hash)) = link->next;
    if (link->next)
        table->links[link->next].previous = link->previous;
    link->previous = NOT_LINKED;
    weak_shard_of(table, entry)->indexed--;
}

void weak_table_remove(weak_table *table, weak_entry *entry)
{
    weak_shard *shard = weak_shard_of(table, entry);
    weak_table_unlink(table, entry);
    if (load_relaxed(entry->kind) == WEAK_MAPPING && !--shard->mappings)
        sub_relaxed(table->mappings, 1);
    if (load_relaxed(entry->kind) == WEAK_CLEANER && load_relaxed(entry->state) & WEAK_ENDED)
        sub_relaxed(table->waiting_cleaners, 1);
    if (load_relaxed(entry->kind) == WEAK_CLEANER)
        sub_relaxed(table->cleaners, 1);
    if (!--shard->in_use)
        sub_relaxed(table->in_use, 1);
    store_relaxed(entry->kind, WEAK_UNUSED);
    slot_store(&entry->subject, 0);
    slot_store(&entry->owner, 0);
    slot_store(&entry->value, 0);
    index_pool_give(&table->unused, index_of(table, entry));
}

weak_entry *weak_table_take_ended(weak_table *table, weak_shard *shard)
{
    ASSERT_IN(WEAK_TABLE_LOCKED);
    uint64_t bit = (uint64_t)1 << number_of(table, shard);
    if (weak_table_is_clearing(table) || !(load_relaxed(table->with_ended) & bit))
        return NULL;
    /* acquire: pairs with end_entry, for the links. */
    if (!shard->first_taken)
        shard->first_taken = atomic_exchange_explicit(&shard->first_ended, 0, memory_order_acquire);
    if (!shard->first_taken) {
        /* No entry ends meanwhile: that takes a pause, or clearing, which begins in one.
         * release: whoever finds the bit clear sees what became of the shard's entries. */
        atomic_fetch_and_explicit(&table->with_ended, ~bit, memory_order_release);
        return NULL;
    }
    weak_entry *entry = &table->entries[shard->first_taken];
    shard->first_taken = entry->next;
    return entry;
}

size_t weak_table_list_young(weak_table *table, weak_entry *entry)
{
    /* relaxed: a clearer may set the other bit, and neither publishes anything. */
    if (atomic_fetch_or_explicit(&entry->state, WEAK_LISTED, memory_order_relaxed) & WEAK_LISTED)
        return 0;
    weak_shard *shard = weak_shard_of(table, entry);
    shard_mask_add(&table->with_young_part, number_of(table, shard));
    bool is_full = chunk_add(table->pool, &shard->young_part, &table->young, (uintptr_t)entry);
    _Static_assert(CHUNK_WORDS % COUNTED_TOGETHER == 0, "a full chunk ends a batch");
    return is_full || shard->young_part->count % COUNTED_TOGETHER == 0 ? COUNTED_TOGETHER : 0;
}

void weak_table_flush_young(weak_table *table)
{
    ASSERT_IN(WORLD_STOPPED);
    FOR_EACH_SHARD_IN (shard, exchange_relaxed(table->with_young_part, 0))
        chunk_flush(table->pool, &table->shards[shard].young_part, &table->young);
}

static void end_entry(weak_table *table, weak_entry *entry)
{
    /* relaxed: this only decides who pushes it. */
    if (atomic_fetch_or_explicit(&entry->state, WEAK_ENDED, memory_order_relaxed) & WEAK_ENDED)
        return;
    if (load_relaxed(entry->kind) == WEAK_CLEANER)
        add_relaxed(table->waiting_cleaners, 1);
    weak_shard *shard = weak_shard_of(table, entry);
    entry->next = load_relaxed(shard->first_ended);
    SCHEDULE_POINT(ENDING_WEAK_ENTRY);
    /* release: pairs with weak_table_take_ended. */
    while (!atomic_compare_exchange_weak_explicit(&shard->first_ended, &entry->next, index_of(table, entry),
                                                  memory_order_release, memory_order_relaxed))
        continue;
    shard_mask_add(&table->with_ended,
                   number_of(table, shard)); /* the end of the pause, or of clearing, publishes it */
    if (!load_relaxed(table->has_news))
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
