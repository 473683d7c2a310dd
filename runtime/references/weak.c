/* Weak references and weak maps. */
#include "runtime/references/weak.h"

#include "runtime/diagnostics/sampler.h"
#include "runtime/references/entries.h"

LULL_TYPE(lull_weak);
LULL_TYPE(lull_weak_map);

bool weak_aim(lull_weak *weak, const void *object, const char *call)
{
    collector *gc = runtime_collector();
    mutator *self = mutator_current();
    if (!entries_accept(gc, self, object, call))
        return false;
    bool has_collected = false;
    do {
        weak_shard *shard = weak_shard_for_caller(&gc->weak);
        entries_lock(self, shard);
        weak->entry = entries_add(gc, self, shard, WEAK_REFERENCE, 0, object, weak);
        entries_unlock(gc, self, shard);
    } while (!weak->entry && entries_make_room(gc, self, &has_collected));
    lull_keep_alive(object);
    return weak->entry != NULL;
}

ALLOCATOR lull_weak *lull_weak_new(const void *object)
{
    lull_weak *weak = LULL_NEW(lull_weak);
    return weak && weak_aim(weak, object, "lull_weak_new") ? weak : NULL;
}

void *lull_weak_get(const lull_weak *weak)
{
    mutator *self = runtime_enter_or_abort("read a weak reference");
    collector *gc = runtime_collector();
    no_safepoint_begin(self);
    void *target = entries_read(gc, self, &weak->entry->subject);
    store_end_section(gc, self);
    lull_keep_alive(weak);
    return target;
}

ALLOCATOR lull_weak_map *lull_weak_map_new(void)
{
    lull_weak_map *map = LULL_NEW(lull_weak_map);
    if (map)
        map->salt = lull_identity_hash(map);
    return map;
}

static uint32_t hash_for(const lull_weak_map *map, const void *key)
{
    return (uint32_t)hash_mix(map->salt + lull_identity_hash(key));
}

static weak_entry *find_mapping(collector *gc, const lull_weak_map *map, const void *key, uint32_t hash)
{
    /* An ended entry has lost its key or its map, so only a null key could match one. */
    return key ? weak_table_find(&gc->weak, WEAK_MAPPING, hash, (uintptr_t)key, (uintptr_t)map) : NULL;
}

void *lull_weak_map_get(const lull_weak_map *map, const void *key)
{
    mutator *self = runtime_enter_or_abort("read a weak map");
    collector *gc = runtime_collector();
    if (!entries_accept(gc, self, key, "lull_weak_map_get"))
        return NULL;
    uint32_t hash = hash_for(map, key);
    weak_shard *shard = weak_shard_for_hash(&gc->weak, hash);
    entries_lock(self, shard);
    const weak_entry *entry = find_mapping(gc, map, key, hash);
    void *value = entry ? entries_read(gc, self, &entry->value) : NULL;
    entries_unlock(gc, self, shard);
    return value;
}

/* False if the table is full. */
static bool change_mapping(collector *gc, mutator *self, lull_weak_map *map, const void *key, const void *value)
{
    uint32_t hash = hash_for(map, key);
    weak_shard *shard = weak_shard_for_hash(&gc->weak, hash);
    entries_lock(self, shard);
    weak_entry *entry = find_mapping(gc, map, key, hash);
    if (!entry && value && (entry = entries_add(gc, self, shard, WEAK_MAPPING, hash, key, map)))
        add_relaxed(map->count, 1);
    if (entry) /* also before a removal, which cuts the edge as an overwrite does */
        entries_set_value(gc, self, entry, value);
    if (entry && !value) {
        weak_table_remove(&gc->weak, entry);
        sub_relaxed(map->count, 1);
    }
    entries_unlock(gc, self, shard);
    return entry || !value;
}

int lull_weak_map_set(lull_weak_map *map, const void *key, const void *value)
{
    mutator *self = runtime_enter("change a weak map");
    collector *gc = runtime_collector();
    if (!self || !entries_accept(gc, self, key, "lull_weak_map_set") ||
        !entries_accept(gc, self, value, "lull_weak_map_set"))
        return -1;
    if (!key) {
        errno = EINVAL;
        return error_set("lull_weak_map_set needs a key, not NULL."), -1;
    }
    for (bool has_collected = false; !change_mapping(gc, self, map, key, value);)
        if (!entries_make_room(gc, self, &has_collected))
            return -1;
    return 0;
}

size_t lull_weak_map_count(const lull_weak_map *map)
{
    mutator *self = runtime_enter_or_abort("read a weak map");
    collector *gc = runtime_collector();
    entries_reap_all(gc, self);
    return load_relaxed(map->count);
}
