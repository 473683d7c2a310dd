/* The table behind weak references, weak maps, cleaners and direct buffers. It lies outside the heap, so tracing never
 * meets it. Each of an entry's three slots holds a reference or a word outside the heap.
 *
 * INV-WEAK-SLOTS: a slot names an allocated object, except that while `clearing` it may name one that the last marking
 * found dead. No dead object's memory is used again until clearing has ended.
 *
 * An entry belongs to one shard from its addition to its removal, and that shard's lock guards it. The locks are held
 * only in no-safepoint sections, so a pause needs none, and nobody waits for one while holding another. Collectors
 * change slots, and end entries by pushing them on their shard's lock-free stack; only the lock's holder takes them
 * off, and never while clearing. So an entry that names a dead object is not used again under a clearer's hands. The
 * table never moves or shrinks. */
#pragma once

#include "heap/heap.h"
#include "support/chunks.h"
#include "support/event_count.h"
#include "support/index_pool.h"

typedef enum weak_kind {
    WEAK_UNUSED,
    WEAK_REFERENCE, /* the owner is the lull_weak, and the subject its target */
    WEAK_BUFFER,    /* the subject is the lull_buffer, and the owner its direct_block */
    WEAK_MAPPING,   /* the owner is the map, and the subject the key */
    WEAK_CLEANER,   /* the owner is the function, and the value its argument */
} weak_kind;

typedef struct weak_entry {
    uintptr_t subject, owner; /* weak */
    uintptr_t value;          /* strong while both are alive, and in young pauses */
    uint32_t next;            /* while it is unused, ended or waiting to be run */
    _Atomic uint8_t kind;
    _Atomic uint8_t state; /* the flags below, and above them the number of its shard */
    uint16_t generation;   /* how many forks lie before the process that made it */
} weak_entry;

enum { WEAK_ENDED = 1, WEAK_LISTED = 2, WEAK_SHARD_SHIFT = 2 };

/* The index of mappings and cleaners: linear hashing, which grows by one bucket at a time. Each shard has its own
 * index, whose buckets are in every SHARDS-th link. */
typedef struct weak_link {
    uint32_t hash, next, previous; /* of the entry with this number */
    uint32_t bucket;               /* the first entry of the bucket with this number */
} weak_link;

/* The marker's index of the mappings that wait for an object to be marked. */
typedef struct weak_wait {
    uint32_t next, bucket;
} weak_wait;

typedef struct weak_shard {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    size_t in_use, mappings, buckets, indexed;
    uint32_t first_taken;               /* ended entries, off the stack below */
    uint32_t first_queued, last_queued; /* the cleaners that wait to be run */
    uint32_t additions, helped;         /* see runtime/references/entries.c */
    chunk *young_part;
    _Atomic uint32_t first_ended;
} weak_shard;

typedef struct weak_table {
    chunk_pool *pool;
    weak_entry *entries; /* index 0 is none */
    weak_link *links;
    weak_wait *waits;
    extent entry_space, link_space, wait_space;
    uint16_t generation;
    _Atomic uint64_t with_young_part, with_ended; /* a bit for each shard that may have such */
    index_pool unused;
    weak_shard shards[SHARDS];
    _Atomic size_t end;
    _Atomic size_t in_use, mappings; /* how many shards have any entries, and any mappings */
    _Atomic size_t cleaners;
    _Atomic uint64_t cleaners_made, cleaners_queued, cleaners_started; /* so far; the last from the queues */
    chunk_stack young; /* the entries whose subject or owner may be young */

    _Alignas(CACHE_LINE) _Atomic size_t waiting_cleaners; /* ended, and not yet taken to be run */
    _Atomic bool has_news;                                /* an entry has ended since the last announcement */
    event_count announcements;

    /* One walk at a time: marking or clearing. */
    _Alignas(CACHE_LINE) _Atomic size_t walk_next, walk_done;
    _Atomic size_t walk_end;
    _Atomic bool clearing;
} weak_table;

#define BYTES_PER_WEAK_ENTRY (sizeof(weak_entry) + sizeof(weak_link) + sizeof(weak_wait))

/* The entries that go with a heap of this size. */
size_t weak_table_capacity(size_t heap_bytes);
bool weak_table_init(weak_table *table, chunk_pool *pool, size_t capacity);
void weak_table_destroy(weak_table *table);
size_t weak_table_bytes(const weak_table *table);

/* The first shard has the buffers and the samples, and its lock guards their tables too. */
static inline weak_shard *weak_first_shard(weak_table *table)
{
    return table->shards;
}

/* For a mapping or a cleaner. The low bits choose the bucket. */
static inline weak_shard *weak_shard_for_hash(weak_table *table, uint32_t hash)
{
    return &table->shards[1 + ((uint64_t)hash * (SHARDS - 1) >> 32)];
}

/* For a reference. */
static inline weak_shard *weak_shard_for_caller(weak_table *table)
{
    return &table->shards[1 + shard_current(SHARDS - 1)];
}

static inline weak_shard *weak_shard_of(weak_table *table, const weak_entry *entry)
{
    return &table->shards[load_relaxed(entry->state) >> WEAK_SHARD_SHIFT];
}

/* These need the lock of the shard, or of the hash's or the entry's. */

/* An entry with empty slots, or null if the table is full. `hash` matters to mappings and cleaners. */
weak_entry *weak_table_add(weak_table *table, weak_shard *shard, weak_kind kind, uint32_t hash);
/* The first entry of the kind with this subject and, for a mapping, this owner. */
weak_entry *weak_table_find(weak_table *table, weak_kind kind, uint32_t hash, uintptr_t subject, uintptr_t owner);
/* For any entry: its kind if it belongs to the shard, and otherwise unused. */
weak_kind weak_table_kind_in(weak_table *table, const weak_shard *shard, const weak_entry *entry);
/* Takes an entry out of the index, if it is in it. */
void weak_table_unlink(weak_table *table, weak_entry *entry);
/* Unlinks it too. */
void weak_table_remove(weak_table *table, weak_entry *entry);
/* An entry that a collection has ended, or null. Also null while clearing. */
weak_entry *weak_table_take_ended(weak_table *table, weak_shard *shard);
/* Makes the next young pause look at the entry. Returns how many more entries the caller should count for that pause,
 * which is mostly none and now and then a batch. */
size_t weak_table_list_young(weak_table *table, weak_entry *entry);

/* These are for collectors. */

/* In a pause: completes `young` with what the shards have. */
void weak_table_flush_young(weak_table *table);
/* Empties the entry's subject, owner or value, whose object has died, and ends the entry if that is its end. */
void weak_table_clear_slot(weak_table *table, weak_entry *entry, uintptr_t *slot);
/* Outside a pause: wakes whoever waits for ended entries, if there are new ones. */
void weak_table_announce(weak_table *table);

void weak_walk_begin(weak_table *table);
/* Claims the next few entries, as [*first, *end). */
bool weak_walk_claim(weak_table *table, weak_entry **first, weak_entry **end);

static inline bool weak_walk_is_over(const weak_table *table)
{
    return load_relaxed(table->walk_next) >= load_relaxed(table->walk_end);
}

/* acquire: whoever sees the end of clearing sees every cleared slot. */
static inline bool weak_table_is_clearing(const weak_table *table)
{
    return atomic_load_explicit(&table->clearing, memory_order_acquire);
}

/* While clearing: whether the last marking found the object dead. */
HOT bool weak_is_dead(const heap *heap, uintptr_t reference)
{
    return heap_in_snapshot(heap, reference) && !heap_has_bit(heap, reference, false);
}
