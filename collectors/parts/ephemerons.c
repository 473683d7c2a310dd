#include "collectors/parts/ephemerons.h"

#include "collectors/parts/mark.h"
#include "support/schedule.h"

enum { STEPS_PER_ROUND = 128 };

static bool is_unmarked(const heap *heap, uintptr_t reference)
{
    return heap_in_snapshot(heap, reference) && !heap_is_marked(heap, reference);
}

/* Greys a live mapping's value. Returns the object that the mapping still waits for, or 0. */
static uintptr_t examine(const heap *heap, const weak_entry *entry, work_stack *work)
{
    if (PEEK(entry->kind) != WEAK_MAPPING)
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

bool ephemerons_advance(marker *marker)
{
    ephemerons *self = &marker->ephemerons;
    weak_table *table = marker->parts->weak;
    if (PEEK(self->stage) == EPHEMERONS_WATCHING || !PEEK(table->mappings))
        return false;
    weak_walk_begin(table);
    if (PEEK(self->stage) == EPHEMERONS_UNSEEN)
        self->buckets = PEEK(table->walk_end) - 1;
    POKE(self->first_woken, 0);
    /* Without entries there is nothing to wait for, now or later. */
    if (!self->buckets)
        return false;
    COUNT_UP(self->stage, 1);
    return true;
}

bool ephemerons_have_work(const marker *marker)
{
    const ephemerons *self = &marker->ephemerons;
    return PEEK(self->stage) != EPHEMERONS_UNSEEN &&
           (!weak_walk_is_over(marker->parts->weak) || PEEK(self->first_woken));
}

bool ephemerons_grey_some(marker *marker, work_stack *work)
{
    weak_table *table = marker->parts->weak;
    weak_entry *entry, *end;
    if (PEEK(marker->ephemerons.stage) != EPHEMERONS_GREYING || !weak_walk_claim(table, &entry, &end))
        return false;
    for (; entry < end; entry++) {
        table->waits[entry - table->entries].bucket = 0;
        examine(marker->parts->heap, entry, work);
    }
    return true;
}

static uint32_t *bucket_for(const marker *marker, uintptr_t object)
{
    return &marker->parts->weak->waits[1 + hash_mix(object) % marker->ephemerons.buckets].bucket;
}

static void examine_and_file(marker *marker, uint32_t index, work_stack *work)
{
    weak_table *table = marker->parts->weak;
    uintptr_t awaited = examine(marker->parts->heap, &table->entries[index], work);
    if (!awaited)
        return;
    uint32_t *bucket = bucket_for(marker, awaited);
    table->waits[index].next = *bucket;
    *bucket = index;
}

/* Does one small piece of work. False if there is none. */
static bool watch_step(marker *marker, work_stack *work)
{
    ephemerons *self = &marker->ephemerons;
    weak_table *table = marker->parts->weak;
    uint32_t woken = PEEK(self->first_woken);
    if (woken) {
        POKE(self->first_woken, table->waits[woken].next);
        examine_and_file(marker, woken, work);
        return true;
    }
    uintptr_t item = work_next(work);
    if (item) {
        if (mark_one(marker, work, item)) {
            uint32_t *bucket = bucket_for(marker, item);
            POKE(self->first_woken, *bucket);
            *bucket = 0;
        }
        return true;
    }
    if (weak_walk_is_over(table))
        return false;
    examine_and_file(marker, (uint32_t)COUNT_UP(table->walk_next, 1), work);
    return true;
}

bool ephemerons_watch_for_a_while(marker *marker, uint64_t deadline, const _Atomic uint32_t *interrupt)
{
    ephemerons *self = &marker->ephemerons;
    /* acquire and release: an ordinary lock, for the buckets. */
    if (atomic_exchange_explicit(&self->watcher_is_in, true, memory_order_acquire))
        return false;
    work_stack work;
    work_open(&work, marker->parts->pool, &marker->grey);
    size_t steps = 0;
    while (watch_step(marker, &work))
        if (++steps % STEPS_PER_ROUND == 0 && ((interrupt && PEEK(*interrupt) & 1) || os_now() >= deadline))
            break;
    work_close(&work);
    atomic_store_explicit(&self->watcher_is_in, false, memory_order_release);
    COUNT_UP(marker->work_done, steps);
    return true;
}
