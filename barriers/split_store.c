#include "barriers/split_store.h"

#include "heap/types.h"
#include "safepoint/stack.h"

typedef struct covering {
    barrier *barrier;
    bool starts_marking;
    work_stack holders;
    chunk *remembered, *satb_buffer;
} covering;

static void cover_slot(void *context, uintptr_t *slot)
{
    covering *cover = context;
    barrier *barrier = cover->barrier;
    if (!heap_has(barrier->heap, slot_load(slot), IS_YOUNG)) /* or it is in the log already */
        remembered_add(&barrier->log, &cover->remembered, slot);
    if (cover->starts_marking)
        satb_log(&barrier->satb, &cover->satb_buffer, barrier->heap, slot_load(slot));
}

/* A stack can name a holder any number of times. The flag, which markers ignore, says that it has been seen. */
static void note_holder(void *context, uintptr_t holder)
{
    covering *cover = context;
    uint64_t header = header_of(holder);
    if (header & HEADER_RETAINED || heap_has(cover->barrier->heap, holder, IS_YOUNG))
        return;
    header_set(holder, header | HEADER_RETAINED);
    work_push(&cover->holders, holder);
}

/* It scans afresh: a word of a stopped thread's stack can change during the pause, so what an earlier scan found may
 * not have been pinned. */
void split_store_cover(barrier *barrier, const registry *threads, const direct_table *direct, bool starts_marking)
{
    ASSERT_IN(WORLD_STOPPED);
    covering cover = {.barrier = barrier, .starts_marking = starts_marking};
    chunk_stack overflow = {0};
    work_open(&cover.holders, barrier->log.pool, &overflow);
    ambiguous_scan scan = {barrier->heap, direct, IS_MOVABLE, note_holder, &cover, .words = 0};
    for (const mutator *thread = load_relaxed(threads->interrupted); thread; thread = thread->next_interrupted)
        scan_thread(&scan, thread);
    for (uintptr_t holder; (holder = work_next(&cover.holders));) {
        header_set(holder, header_of(holder) & ~(uint64_t)HEADER_RETAINED);
        object_visit(holder, header_of(holder), cover_slot, &cover);
    }
    work_close(&cover.holders);
    remembered_flush(&barrier->log, &cover.remembered);
    satb_flush(&barrier->satb, &cover.satb_buffer);
}
