/* heap/weak_table.h and collectors/parts/weak.h say why this is safe. */
#include "runtime/references/entries.h"

#include "collectors/control/concurrent.h"
#include "collectors/control/requests.h"
#include "heap/locate.h"
#include "runtime/objects/out_of_memory.h"
#include "runtime/references/weak.h"

/* Each new entry reaps a few, so the table is used again without anybody's help. */
enum { REAPS_PER_ADDITION = 2, REAPS_PER_BATCH = 64, ADDITIONS_PER_HELP = REAPS_PER_BATCH / REAPS_PER_ADDITION };

void entries_lock(mutator *self, weak_shard *shard)
{
    no_safepoint_begin(self);
    pthread_mutex_lock(&shard->lock);
    CONTEXT_ENTER(WEAK_TABLE_LOCKED);
}

void entries_unlock(collector *gc, mutator *self, weak_shard *shard)
{
    CONTEXT_LEAVE(WEAK_TABLE_LOCKED);
    pthread_mutex_unlock(&shard->lock);
    self->has_filled_buffer |= remembered_is_too_long(&gc->barrier.log); /* young entries count as slots */
    store_end_section(gc, self);
}

/* Returns whether the object is young. */
static bool set_weak_slot(collector *gc, mutator *self, uintptr_t *slot, const void *object)
{
    slot_store(slot, (uintptr_t)object);
    if (heap_has(&gc->heap, (uintptr_t)object, IS_YOUNG) || young_large_entry_of(&gc->heap, (uintptr_t)object))
        return true;
    barrier_record(&gc->barrier, self, slot, 0, (uintptr_t)object);
    return false;
}

/* A shard that nobody adds to any more would keep its ended entries. So one that has none takes turns at the others. */
static void reap_for_addition(collector *gc, weak_shard *shard)
{
    if (entries_reap(gc, shard, REAPS_PER_ADDITION) || ++shard->additions % ADDITIONS_PER_HELP)
        return;
    uint64_t others = load_relaxed(gc->weak.with_ended) & ~((uint64_t)1 << (shard - gc->weak.shards));
    if (!others)
        return;
    uint64_t later = others & ~(uint64_t)1 << shard->helped;
    shard->helped = (uint32_t)__builtin_ctzll(later ? later : others);
    weak_shard *other = &gc->weak.shards[shard->helped];
    if (pthread_mutex_trylock(&other->lock) == 0) {
        entries_reap(gc, other, REAPS_PER_BATCH);
        pthread_mutex_unlock(&other->lock);
    }
}

weak_entry *entries_add(collector *gc, mutator *self, weak_shard *shard, weak_kind kind, uint32_t hash,
                        const void *subject, const void *owner)
{
    reap_for_addition(gc, shard);
    weak_entry *entry = weak_table_add(&gc->weak, shard, kind, hash);
    if (!entry)
        return NULL;
    bool young_subject = set_weak_slot(gc, self, &entry->subject, subject);
    bool is_young = set_weak_slot(gc, self, &entry->owner, owner) || young_subject;
    size_t listed = is_young ? weak_table_list_young(&gc->weak, entry) : 0;
    if (listed)
        add_relaxed(gc->barrier.log.slots, listed);
    return entry;
}

void entries_set_value(collector *gc, mutator *self, weak_entry *entry, const void *value)
{
    uintptr_t before = slot_load(&entry->value);
    slot_store(&entry->value, (uintptr_t)value);
    barrier_record(&gc->barrier, self, &entry->value, before, (uintptr_t)value);
}

/* Clearing may end, and the sweep reuse a dead object, between the read and the test. */
static bool outlives_clearing(const heap *heap, const uintptr_t *slot, uintptr_t reference)
{
    /* acq_rel: if the slot is unchanged, the test came before it was cleared, and so before the sweep. */
    return !weak_is_dead(heap, reference) && __atomic_compare_exchange_n((uintptr_t *)slot, &reference, reference,
                                                                         false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

void *entries_read(collector *gc, mutator *self, const uintptr_t *slot)
{
    bool clearing = weak_table_is_clearing(&gc->weak);
    uintptr_t reference = slot_load(slot);
    SCHEDULE_POINT(READING_WEAK);
    if (UNLIKELY(clearing) && !outlives_clearing(&gc->heap, slot, reference))
        return NULL;
    /* The snapshot may have had no strong path to it, so it is logged as if it had been overwritten. */
    barrier_record(&gc->barrier, self, slot, reference, 0);
    return lull_opaque_((void *)reference);
}

static void enqueue_cleaner(collector *gc, weak_shard *shard, weak_entry *entry)
{
    weak_table *table = &gc->weak;
    uint32_t index = (uint32_t)(entry - table->entries);
    weak_table_unlink(table, entry);
    entry->next = 0;
    *(shard->first_queued ? &table->entries[shard->last_queued].next : &shard->first_queued) = index;
    shard->last_queued = index;
    add_relaxed(table->cleaners_queued, 1);
}

bool entries_reap(collector *gc, weak_shard *shard, size_t limit)
{
    for (; limit; limit--) {
        weak_entry *entry = weak_table_take_ended(&gc->weak, shard);
        if (!entry)
            return false;
        weak_kind kind = load_relaxed(entry->kind);
        if (kind == WEAK_CLEANER) {
            enqueue_cleaner(gc, shard, entry);
            continue;
        }
        if (kind == WEAK_BUFFER)
            direct_table_remove(&gc->direct, (direct_block *)entry->owner);
        else if (kind == WEAK_MAPPING && entry->owner)
            sub_relaxed(((lull_weak_map *)entry->owner)->count, 1);
        weak_table_remove(&gc->weak, entry);
    }
    return true;
}

static void reap_shard(collector *gc, mutator *self, weak_shard *shard)
{
    for (bool more = true; more;) {
        entries_lock(self, shard);
        bool clearing = weak_table_is_clearing(&gc->weak);
        more = clearing || entries_reap(gc, shard, REAPS_PER_BATCH);
        entries_unlock(gc, self, shard);
        if (clearing)
            safe_call(self, concurrent_await_clearing, gc);
    }
}

void entries_reap_all(collector *gc, mutator *self)
{
    if (weak_table_is_clearing(&gc->weak))
        safe_call(self, concurrent_await_clearing, gc);
    /* acquire: pairs with weak_table_take_ended. */
    FOR_EACH_SHARD_IN (shard, atomic_load_explicit(&gc->weak.with_ended, memory_order_acquire))
        reap_shard(gc, self, &gc->weak.shards[shard]);
}

bool entries_make_room(collector *gc, mutator *self, bool *has_collected)
{
    if (*has_collected)
        return shortage_fail(LULL_SHORTAGE_HEAP, sizeof(weak_entry),
                             "the table of weak references, cleaners and buffers is full, "
                             "so keep fewer or raise -Xmx");
    *has_collected = true;
    safe_call(self, request_run, &(collection_request){gc, YOUNG_DIRECT, REQUEST_FULL});
    entries_reap_all(gc, self);
    return true;
}

bool entries_accept(collector *gc, mutator *self, const void *word, const char *call)
{
    if (!heap_contains(&gc->heap, (uintptr_t)word))
        return true;
    no_safepoint_begin(self);
    bool is_object = locate_is_object(&gc->heap, (uintptr_t)word);
    no_safepoint_end(self);
    if (is_object)
        return true;
    errno = EINVAL;
    return error_set("%s needs the start of an object, and %p is not one.", call, word);
}

void *entries_free_blocks(void *list)
{
    direct_blocks_free(list);
    return NULL;
}

void entries_free_buffers(collector *gc, mutator *self)
{
    entries_lock(self, weak_first_shard(&gc->weak));
    direct_block *list = gc->direct.unwanted;
    gc->direct.unwanted = NULL;
    size_t bytes = load_relaxed(gc->direct.bytes);
    store_relaxed(gc->direct.young_floor, MIN(load_relaxed(gc->direct.young_floor), bytes));
    store_relaxed(gc->direct.old_floor, MIN(load_relaxed(gc->direct.old_floor), bytes));
    entries_unlock(gc, self, weak_first_shard(&gc->weak));
    if (list)
        safe_call(self, entries_free_blocks, list);
}
