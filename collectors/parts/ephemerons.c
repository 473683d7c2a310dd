#include "collectors/parts/ephemerons.h"

enum { STEPS_PER_ROUND = 128 };

static bool is_unmarked(const heap *heap, uintptr_t reference)
{
    return heap_in_snapshot(heap, reference) && !heap_is_marked(heap, reference);
}

/* Greys a live mapping's value. Returns the object that the mapping still waits for, or 0. */
static uintptr_t examine(const heap *heap, const weak_entry *entry, work_stack *work)
{
    if (load_relaxed(entry->kind) != WEAK_MAPPING)
        return 0;
    uintptr_t key = slot_load(&entry->subject), map = slot_load(&entry->owner), value = slot_load(&entry->value);
    SCHEDULE_POINT(EXAMINING_MAPPING);
    if (!key || !map || !is_unmarked(heap, value))
        return 0;
    if (is_unmarked(heap, key))
        return key;
    if (is_unmarked(heap, map))
        return map;
    work_push(work, value);
    return 0;
}

bool ephemerons_advance(ephemerons *self)
{
    ASSERT_IN(GATE_CLOSED);
    weak_table *table = self->parts->weak;
    if (load_relaxed(self->stage) == EPHEMERONS_WATCHING || !load_relaxed(table->mappings))
        return false;
    weak_walk_begin(table);
    if (load_relaxed(self->stage) == EPHEMERONS_UNSEEN)
        self->buckets = load_relaxed(table->walk_end) - 1;
    store_relaxed(self->first_woken, 0);
    /* Without entries there is nothing to wait for, now or later. */
    if (!self->buckets)
        return false;
    add_relaxed(self->stage, 1);
    return true;
}

bool ephemerons_have_work(const ephemerons *self)
{
    return load_relaxed(self->stage) != EPHEMERONS_UNSEEN &&
           (!weak_walk_is_over(self->parts->weak) || load_relaxed(self->first_woken));
}

bool ephemerons_grey_some(ephemerons *self, work_stack *work)
{
    weak_table *table = self->parts->weak;
    weak_entry *entry, *end;
    if (load_relaxed(self->stage) != EPHEMERONS_GREYING || !weak_walk_claim(table, &entry, &end))
        return false;
    for (; entry < end; entry++) {
        table->waits[entry - table->entries].bucket = 0;
        examine(self->parts->heap, entry, work);
    }
    return true;
}

static uint32_t *bucket_for(const ephemerons *self, uintptr_t object)
{
    return &self->parts->weak->waits[1 + hash_mix(object) % self->buckets].bucket;
}

static void examine_and_file(ephemerons *self, uint32_t index, work_stack *work)
{
    weak_table *table = self->parts->weak;
    uintptr_t awaited = examine(self->parts->heap, &table->entries[index], work);
    if (!awaited)
        return;
    uint32_t *bucket = bucket_for(self, heap_referent(self->parts->heap, awaited));
    table->waits[index].next = *bucket;
    *bucket = index;
}

/* Does one small piece of work. False if there is none. */
static bool watch_step(ephemerons *self, work_stack *work)
{
    weak_table *table = self->parts->weak;
    uint32_t woken = load_relaxed(self->first_woken);
    if (woken) {
        store_relaxed(self->first_woken, table->waits[woken].next);
        examine_and_file(self, woken, work);
        return true;
    }
    uintptr_t item = work_next(work);
    if (item) {
        uintptr_t marked = self->mark_one(self->context, work, item);
        if (marked) {
            uint32_t *bucket = bucket_for(self, marked);
            store_relaxed(self->first_woken, *bucket);
            *bucket = 0;
        }
        return true;
    }
    if (weak_walk_is_over(table))
        return false;
    examine_and_file(self, (uint32_t)add_relaxed(table->walk_next, 1), work);
    return true;
}

size_t ephemerons_watch_until(ephemerons *self, uint64_t deadline, const _Atomic uint32_t *interrupt)
{
    /* acquire and release: an ordinary lock, for the buckets. */
    if (atomic_exchange_explicit(&self->watcher_is_in, true, memory_order_acquire))
        return 0;
    work_stack work;
    work_open(&work, self->parts->pool, self->parts->barrier->satb.grey);
    size_t steps = 0;
    while (watch_step(self, &work))
        if (++steps % STEPS_PER_ROUND == 0 && ((interrupt && load_relaxed(*interrupt) & 1) || os_now() >= deadline))
            break;
    work_close(&work);
    atomic_store_explicit(&self->watcher_is_in, false, memory_order_release);
    return steps;
}
