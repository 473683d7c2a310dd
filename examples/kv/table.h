/* The key-value table: many small chained hash tables, each with its own lock, so that growing one is quick.
 * An entry's key and value never change. A reader can therefore go on using an entry after it has unlocked the shard,
 * even if another thread replaces it: no reference count, no copy and no free. */
#ifndef KV_TABLE_H
#define KV_TABLE_H

#include "protocol.h"

#include <sys/random.h>

enum { SHARD_BITS = 12, SHARDS = 1 << SHARD_BITS, LEAST_BUCKETS = 4, ENTRY_OVERHEAD_BYTES = 24 };
#define NEVER INT64_MAX

typedef struct entry entry;
struct entry {
    LULL_REF(entry) next;
    uint64_t hash;
    int64_t expiry; /* in the milliseconds of now() */
    uint32_t key_length, value_length;
    char bytes[]; /* the key, then the value */
};
LULL_TYPE(entry, next);

typedef struct shard {
    pthread_mutex_t lock;
    LULL_REF(lull_array) buckets; /* a power of two of them */
    size_t count;
    int64_t first_expiry; /* no entry expires earlier */
} shard;
LULL_TYPE(shard, buckets);

/* Shards are permanent objects: they never move, which a mutex needs, and a global may point to them. */
static shard *shards[SHARDS];
static uint64_t hash_seeds[2];
/* The table leaves a fifth of the heap to connections and the collector. relaxed: sums that guard no data. */
static size_t table_keys, table_bytes, table_most_bytes;
/* Resizes share it, and a fork excludes them: half-way through one, entries are in neither array. */
static pthread_rwlock_t table_resizing = PTHREAD_RWLOCK_INITIALIZER;

/* A locked shard, and where a key is in it. */
typedef struct place {
    shard *shard;
    text key;
    uint64_t hash;
    entry *previous, *found;
} place;

static inline int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static inline bool table_start(void)
{
    table_most_bytes = lull_stats_get().max_bytes / 5 * 4;
    for (size_t i = 0; i < SHARDS; i++) {
        lull_array *buckets = lull_array_new(LEAST_BUCKETS);
        shards[i] = LULL_NEW_PERMANENT(shard);
        if (!buckets || !shards[i])
            return false;
        pthread_mutex_init(&shards[i]->lock, NULL);
        LULL_SET(shards[i], buckets, buckets);
    }
    return getrandom(hash_seeds, sizeof hash_seeds, 0) == sizeof hash_seeds;
}

/* Seeded, so that a client cannot choose keys that collide. */
static inline uint64_t hash_of(text key)
{
    uint64_t hash = hash_seeds[0] + key.length;
    for (size_t at = 0; at < key.length + 8; at += 8) {
        uint64_t word = 0;
        if (at < key.length)
            memcpy(&word, key.bytes + at, MIN(key.length - at, 8));
        __uint128_t product = (__uint128_t)(hash ^ word) * (hash_seeds[1] | 1);
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return hash;
}

static inline size_t bucket_of(const lull_array *buckets, uint64_t hash)
{
    return hash >> SHARD_BITS & (lull_array_length(buckets) - 1);
}

static inline text value_of(const entry *item)
{
    return (text){item->bytes + item->key_length, item->value_length};
}

static inline size_t cost_of(const entry *item)
{
    return item ? ENTRY_OVERHEAD_BYTES + sizeof *item + item->key_length + item->value_length : 0;
}

/* Puts `fresh` where the found entry is; either may be NULL. What drops out is simply forgotten. */
static inline void replace(place *at, entry *fresh)
{
    entry *rest = at->found ? LULL_GET(at->found, next) : NULL;
    if (fresh) {
        LULL_SET(fresh, next, rest);
        at->shard->first_expiry = MIN(at->shard->first_expiry, fresh->expiry);
    }
    lull_array *buckets = LULL_GET(at->shard, buckets);
    if (at->previous)
        LULL_SET(at->previous, next, fresh ? fresh : rest);
    else
        lull_array_set(buckets, bucket_of(buckets, at->hash), fresh ? fresh : rest);

    if (cost_of(fresh) != cost_of(at->found)) {
        size_t added = (size_t)(fresh != NULL) - (at->found != NULL);
        at->shard->count += added;
        __atomic_add_fetch(&table_keys, added, __ATOMIC_RELAXED);
        __atomic_add_fetch(&table_bytes, cost_of(fresh) - cost_of(at->found), __ATOMIC_RELAXED);
    }
    DROP(at->found);
}

/* Locks the key's shard until table_close. An entry that has expired is not found. */
static inline place table_open(text key)
{
    uint64_t hash = hash_of(key);
    place at = {.shard = shards[hash % SHARDS], .key = key, .hash = hash};
    pthread_mutex_lock(&at.shard->lock); /* no pause waits for a thread that waits here */
    lull_array *buckets = LULL_GET(at.shard, buckets);
    for (at.found = lull_array_get(buckets, bucket_of(buckets, hash)); at.found; at.found = LULL_GET(at.found, next)) {
        entry *item = at.found;
        bool matches =
            item->hash == hash && item->key_length == key.length && !memcmp(item->bytes, key.bytes, key.length);
        if (matches && (item->expiry == NEVER || item->expiry > now()))
            break;
        if (matches)
            replace(&at, NULL);
        else
            at.previous = item;
    }
    return at;
}

/* False, with the old value kept, if there is no room. */
static inline bool table_put(place *at, text value, int64_t expiry)
{
    entry *fresh = LULL_NEW_SIZED(entry, at->key.length + value.length);
    if (!fresh)
        return false;
    fresh->hash = at->hash;
    fresh->expiry = expiry;
    fresh->key_length = at->key.length;
    fresh->value_length = value.length;
    memcpy(mempcpy(fresh->bytes, at->key.bytes, at->key.length), value.bytes, value.length);
    if (cost_of(fresh) > cost_of(at->found) &&
        __atomic_load_n(&table_bytes, __ATOMIC_RELAXED) + cost_of(fresh) - cost_of(at->found) > table_most_bytes)
        return false;
    replace(at, fresh);
    return true;
}

/* Without memory for new buckets, or during a fork, the chains just stay longer. */
static inline void resize(shard *part, size_t length)
{
    lull_array *before = LULL_GET(part, buckets);
    lull_array *after = lull_array_new(length);
    if (!after || pthread_rwlock_tryrdlock(&table_resizing) != 0) {
        DROP(after);
        return;
    }
    for (size_t i = 0; i < lull_array_length(before); i++) {
        for (entry *item = lull_array_get(before, i); item;) {
            size_t bucket = bucket_of(after, item->hash);
            entry *next = LULL_EXCHANGE(item, next, lull_array_get(after, bucket));
            lull_array_set(after, bucket, item);
            item = next;
        }
    }
    LULL_SET(part, buckets, after);
    pthread_rwlock_unlock(&table_resizing);
    DROP(before);
}

static inline void table_close(const place *at)
{
    size_t length = lull_array_length(LULL_GET(at->shard, buckets));
    if (at->shard->count > length)
        resize(at->shard, length * 2);
    else if (at->shard->count < length / 8 && length > LEAST_BUCKETS)
        resize(at->shard, length / 2);
    pthread_mutex_unlock(&at->shard->lock);
}

/* Drops a shard's expired entries, so that keys which nobody asks for again are freed too. */
static inline void table_expire(shard *part, int64_t time)
{
    pthread_mutex_lock(&part->lock);
    place at = {.shard = part};
    if (part->first_expiry <= time) {
        part->first_expiry = NEVER;
        lull_array *buckets = LULL_GET(part, buckets);
        for (size_t i = 0; i < lull_array_length(buckets); i++) {
            at.previous = NULL;
            for (at.found = lull_array_get(buckets, i); at.found; at.found = LULL_GET(at.found, next)) {
                at.hash = at.found->hash;
                if (at.found->expiry <= time) {
                    replace(&at, NULL);
                } else {
                    part->first_expiry = MIN(part->first_expiry, at.found->expiry);
                    at.previous = at.found;
                }
            }
            lull_safepoint(); /* this loop does not allocate, so it polls */
        }
    }
    table_close(&at);
}

#endif
