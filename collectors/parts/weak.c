#include "collectors/parts/weak.h"

#include "support/schedule.h"

enum { PREFETCH_DISTANCE = 8 };

/* Returns whether the slot names a young object afterwards. */
static bool follow(const parts *parts, weak_entry *entry, uintptr_t *slot)
{
    uintptr_t reference = slot_load(slot);
    if (kind_is_evacuating(heap_kind_of(parts->heap, reference))) {
        uint64_t header = header_of(reference);
        if (header & HEADER_FORWARDED) {
            reference = header - HEADER_FORWARDED;
            slot_store(slot, reference);
        } else if (!(header & HEADER_STAYS)) {
            weak_table_clear_slot(parts->weak, entry, slot);
            return false;
        }
    }
    return kind_is_young(heap_kind_of(parts->heap, reference));
}

static bool follow_entry(const parts *parts, weak_entry *entry, work_stack *grey)
{
    const heap *heap = parts->heap;
    bool young_subject = follow(parts, entry, &entry->subject), young_owner = follow(parts, entry, &entry->owner);
    /* The death of a key or a map cuts the edge to the value, which may have been in the snapshot (INV-SNAPSHOT). */
    if (heap->marking && PEEK(entry->state) & WEAK_ENDED && PEEK(entry->kind) == WEAK_MAPPING &&
        heap_in_snapshot(heap, slot_load(&entry->value)))
        work_push(grey, slot_load(&entry->value));
    if (young_subject || young_owner)
        return true;
    /* relaxed: a clearer may set the other bit, and neither publishes anything. */
    atomic_fetch_and_explicit(&entry->state, (uint8_t)~WEAK_LISTED, memory_order_relaxed);
    return false;
}

size_t weak_after_evacuation(const parts *parts)
{
    weak_table *table = parts->weak;
    chunk_stack listed = {PEEK(table->young.head)};
    POKE(table->young.head, 0);
    if (table->young_part)
        chunk_push(parts->pool, &listed, table->young_part);
    table->young_part = NULL;

    size_t seen = 0, kept = 0;
    work_stack grey;
    work_open(&grey, parts->pool, parts->barrier->grey);
    for (chunk *part; (part = chunk_pop(parts->pool, &listed)); chunk_release(parts->pool, part)) {
        seen += part->count;
        for (uint32_t i = 0; i < part->count; i++) {
            if (i + 2 * PREFETCH_DISTANCE < part->count) {
                const weak_entry *soon = (const weak_entry *)part->words[i + PREFETCH_DISTANCE];
                __builtin_prefetch((void *)part->words[i + 2 * PREFETCH_DISTANCE], 1);
                __builtin_prefetch((void *)(slot_load(&soon->subject) - WORD));
            }
            if (!follow_entry(parts, (weak_entry *)part->words[i], &grey))
                continue;
            kept++;
            chunk *full = chunk_append(parts->pool, &table->young_part, part->words[i]);
            if (full)
                chunk_push(parts->pool, &table->young, full);
        }
    }
    work_close(&grey);
    if (kept)
        COUNT_UP(parts->barrier->log.slots, kept);
    return seen;
}

void weak_begin_clearing(weak_table *table)
{
    weak_walk_begin(table);
    POKE(table->clearing, !weak_walk_is_over(table));
}

static void clear_entry(const parts *parts, weak_entry *entry)
{
    uintptr_t *slots[] = {&entry->subject, &entry->owner, &entry->value};
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
        if (weak_is_dead(parts->heap, slot_load(slots[i])))
            weak_table_clear_slot(parts->weak, entry, slots[i]);
}

bool weak_clear_for_a_while(const parts *parts, uint64_t deadline)
{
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
    if (done &&
        atomic_fetch_add_explicit(&table->walk_done, done, memory_order_acq_rel) + done == PEEK(table->walk_end)) {
        atomic_store_explicit(&table->clearing, false, memory_order_release);
        weak_table_wake(table);
    }
    return done != 0;
}

static void clear_job(void *context, unsigned seat)
{
    (void)seat;
    weak_clear_for_a_while(context, OS_FOREVER);
}

void weak_clear_with_workers(const parts *parts, unsigned seats)
{
    if (weak_table_is_clearing(parts->weak))
        workers_run(parts->workers, seats, true, clear_job, (void *)parts);
    /* Nothing is young, so this only empties the list. */
    weak_after_evacuation(parts);
}

bool weak_visit_some(weak_table *table, slot_visitor *visit, void *context)
{
    weak_entry *entry, *end;
    if (!weak_walk_claim(table, &entry, &end))
        return false;
    for (; entry < end; entry++) {
        visit(context, &entry->subject);
        visit(context, &entry->owner);
        visit(context, &entry->value);
    }
    return true;
}
