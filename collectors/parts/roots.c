/* INV-SPLIT-STORE: a store that the signal separates from its "is the slot young?" test is accounted for.
 * The holder is in the thread's registers, so it stays in place, but the pause may make it old. The store then goes
 * unlogged. So every pause that finds a thread stopped by the signal remembers all slots of the small old objects that
 * the thread points to, and a pause that starts marking greys what those slots hold. This repeats for as long as the
 * thread has not run on, because until then the signal is what stops it. */
#include "collectors/parts/roots.h"

#include "collectors/parts/fibers.h"
#include "heap/types.h"

/* A thread's next buffers are about this share of what it allocated between the last two pauses. */
enum { BUFFERS_PER_PAUSE = 16 };

void roots_retire_buffers(const parts *parts)
{
    size_t unused = 0;
    FOR_EACH_MUTATOR (thread, parts->threads) {
        unused += mutator_retire_buffer(thread, parts->heap);
        thread->buffer_bytes = thread->bytes_since_pause / BUFFERS_PER_PAUSE;
        thread->bytes_since_pause = 0;
        barrier_flush(parts->barrier, thread);
    }
    COUNT_DOWN(parts->young->eden_bytes, unused);
    young_make_walkable(parts->young);
}

size_t roots_visit_ambiguous(const parts *parts, region_kind last_kind, object_visitor *visit, void *context)
{
    ambiguous_scan scan = {parts->heap, parts->direct, last_kind, visit, context, .words = 0};
    FOR_EACH_MUTATOR (thread, parts->threads)
        scan_thread(&scan, thread);
    fibers_scan(parts, &scan);
    root_range *range;
    cds_list_for_each_entry (range, &parts->roots->ranges, link)
        scan_range(&scan, range->start, range->bytes);
    return scan.words;
}

typedef struct covering {
    const parts *parts;
    bool starts_marking;
    work_stack holders;
    chunk *remembered, *grey;
} covering;

static void cover_slot(void *context, uintptr_t *slot)
{
    covering *cover = context;
    barrier *barrier = cover->parts->barrier;
    uintptr_t reference = slot_load(slot);
    if (!kind_is_young(heap_kind_of(barrier->heap, reference))) /* or it is in the log already */
        remembered_add(&barrier->log, &cover->remembered, slot);
    if (cover->starts_marking && heap_in_snapshot(barrier->heap, reference)) {
        chunk *full = chunk_append(barrier->pool, &cover->grey, reference);
        if (full)
            chunk_push(barrier->pool, barrier->grey, full);
    }
}

/* A stack can name a holder any number of times. The flag, which markers ignore, says that it has been seen. */
static void note_holder(void *context, uintptr_t holder)
{
    covering *cover = context;
    uint64_t header = header_of(holder);
    if (header & HEADER_STAYS || kind_is_young(heap_kind_of(cover->parts->heap, holder)))
        return;
    header_set(holder, header | HEADER_STAYS);
    work_push(&cover->holders, holder);
}

/* It scans afresh: a word of a stopped thread's stack can change during the pause, so what an earlier scan found may
 * not have been pinned. */
void roots_cover_split_stores(const parts *parts, bool starts_marking)
{
    covering cover = {.parts = parts, .starts_marking = starts_marking};
    chunk_stack overflow = {0};
    work_open(&cover.holders, parts->pool, &overflow);
    ambiguous_scan scan = {parts->heap, parts->direct, REGION_OLD, note_holder, &cover, .words = 0};
    FOR_EACH_MUTATOR (thread, parts->threads)
        if (thread->stack.interrupted)
            scan_thread(&scan, thread);
    for (uintptr_t holder; (holder = work_next(&cover.holders));) {
        header_set(holder, header_of(holder) & ~(uint64_t)HEADER_STAYS);
        object_visit(holder, header_of(holder), cover_slot, &cover);
    }
    work_close(&cover.holders);
    remembered_flush(&parts->barrier->log, &cover.remembered);
    if (cover.grey)
        chunk_push(parts->pool, parts->barrier->grey, cover.grey);
}
