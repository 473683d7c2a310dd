#include "collectors/parts/weak.h"

enum { PREFETCH_DISTANCE = 8 };

#define WORK_PER_ENTRY 15

/* Returns whether the slot names a young object afterwards. */
static bool follow(const parts *parts, weak_entry *entry, uintptr_t *slot)
{
    uintptr_t reference = slot_load(slot);
    if (heap_has(parts->heap, reference, IS_EVACUATING)) {
        uint64_t header = header_of(reference);
        if (header & HEADER_FORWARDED) {
            reference = header - HEADER_FORWARDED;
            slot_store(slot, reference);
        } else if (!(header & HEADER_RETAINED)) {
            weak_table_clear_slot(parts->weak, entry, slot);
            return false;
        }
    } else if (young_large_is_dying(parts->heap, reference)) {
        weak_table_clear_slot(parts->weak, entry, slot);
        return false;
    }
    return heap_has(parts->heap, reference, IS_YOUNG) || young_large_entry_of(parts->heap, reference);
}

static bool follow_entry(const parts *parts, weak_entry *entry, chunk **satb_buffer)
{
    bool young_subject = follow(parts, entry, &entry->subject), young_owner = follow(parts, entry, &entry->owner);
    /* The death of a key or a map cuts the edge to the value, which may have been in the snapshot (INV-SNAPSHOT). */
    if (load_relaxed(entry->state) & WEAK_ENDED && load_relaxed(entry->kind) == WEAK_MAPPING)
        satb_log(&parts->barrier->satb, satb_buffer, parts->heap, slot_load(&entry->value));
    if (young_subject || young_owner)
        return true;
    /* relaxed: a clearer may set the other bit, and neither publishes anything. */
    atomic_fetch_and_explicit(&entry->state, (uint8_t)~WEAK_LISTED, memory_order_relaxed);
    return false;
}

/* An entry is listed once, so one worker has it. */
typedef struct following {
    const parts *parts;
    chunk_stack listed;
    _Atomic size_t seen, kept;
} following;

static void follow_job(void *context, UNUSED unsigned worker_id)
{
    following *all = context;
    const parts *parts = all->parts;
    size_t seen = 0, kept = 0;
    chunk *satb_buffer = NULL, *young = NULL;
    FOR_EACH_POPPED (part, parts->pool, &all->listed) {
        seen += part->count;
        for (uint32_t i = 0; i < part->count; i++) {
            if (i + 2 * PREFETCH_DISTANCE < part->count) {
                const weak_entry *soon = (const weak_entry *)part->words[i + PREFETCH_DISTANCE];
                __builtin_prefetch((void *)part->words[i + 2 * PREFETCH_DISTANCE], 1);
                __builtin_prefetch((void *)(slot_load(&soon->subject) - WORD));
            }
            if (!follow_entry(parts, (weak_entry *)part->words[i], &satb_buffer))
                continue;
            kept++;
            chunk_add(parts->pool, &young, &parts->weak->young, part->words[i]);
        }
    }
    chunk_flush(parts->pool, &young, &parts->weak->young);
    satb_flush(&parts->barrier->satb, &satb_buffer);
    add_relaxed(all->seen, seen);
    add_relaxed(all->kept, kept);
}

size_t weak_after_evacuation(const parts *parts, size_t most_entries)
{
    ASSERT_IN(WORLD_STOPPED);
    weak_table *table = parts->weak;
    weak_table_flush_young(table);
    following all = {parts, .listed = {exchange_relaxed(table->young.head, 0)}};
    size_t entries = MIN(most_entries, load_relaxed(table->end));
    crew crew = chunk_stack_is_empty(&all.listed) ? (struct crew){.count = 1}
                                                  : workers_for(parts->workers, (double)(entries * WORK_PER_ENTRY));
    workers_run(parts->workers, crew.count, crew.wakes, follow_job, &all);
    add_relaxed(parts->barrier->log.slots, load_relaxed(all.kept));
    return load_relaxed(all.seen);
}

void weak_begin_clearing(weak_table *table)
{
    weak_walk_begin(table);
    store_relaxed(table->clearing, !weak_walk_is_over(table));
}

static void clear_entry(const parts *parts, weak_entry *entry)
{
    uintptr_t *slots[] = {&entry->subject, &entry->owner, &entry->value};
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
        if (weak_is_dead(parts->heap, slot_load(slots[i])))
            weak_table_clear_slot(parts->weak, entry, slots[i]);
}

bool weak_clear_until(const parts *parts, uint64_t deadline)
{
    ASSERT_IN(IN_SLICE | WORLD_STOPPED);
    weak_table *table = parts->weak;
    size_t done = 0;
    for (weak_entry *entry, *end; weak_walk_claim(table, &entry, &end);) {
        SCHEDULE_POINT(CLEARING_WEAK);
        for (done += (size_t)(end - entry); entry < end; entry++)
            clear_entry(parts, entry);
        if (os_now() >= deadline)
            break;
    }
    /* acq_rel, and release: the last clearer passes on what all of them did. */
    if (done && atomic_fetch_add_explicit(&table->walk_done, done, memory_order_acq_rel) + done ==
                    load_relaxed(table->walk_end)) {
        atomic_store_explicit(&table->clearing, false, memory_order_release);
        event_count_signal(&table->announcements, INT_MAX);
    }
    return done != 0;
}

static void clear_job(void *context, UNUSED unsigned worker_id)
{
    weak_clear_until(context, OS_FOREVER);
}

void weak_clear_with_workers(const parts *parts, unsigned worker_count)
{
    if (weak_table_is_clearing(parts->weak))
        workers_run(parts->workers, worker_count, true, clear_job, (void *)parts);
    /* Nothing is young, so this only empties the list. */
    weak_after_evacuation(parts, SIZE_MAX);
}
