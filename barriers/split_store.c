#include "barriers/split_store.h"

#include "heap/types.h"
#include "safepoint/stack.h"
#include "safepoint/world.h"

#include <urcu/compiler.h>

#define WORK_PER_THREAD 3000

typedef struct covering {
    barrier *barrier;
    const registry *threads;
    const direct_table *direct;
    bool starts_marking;
    chunk_stack holders;
} covering;

/* One worker's. */
typedef struct coverer {
    covering *all;
    chunk *holders, *remembered, *satb_buffer;
} coverer;

/* Stacks can name a holder any number of times. The flag, which markers ignore, says that it has been seen.
 * relaxed: it only decides who lists the holder. */
static void note_holder(void *context, uintptr_t holder)
{
    coverer *self = context;
    barrier *barrier = self->all->barrier;
    if (heap_has(barrier->heap, holder, IS_YOUNG) ||
        atomic_fetch_or_explicit(header_word(holder), HEADER_RETAINED, memory_order_relaxed) & HEADER_RETAINED)
        return;
    chunk_add(barrier->log.pool, &self->holders, &self->all->holders, holder);
}

/* It scans afresh: a word of a stopped thread's stack can change during the pause, so what an earlier scan found may
 * not have been pinned. */
static void find_holders(void *context, size_t stripe)
{
    covering *all = context;
    coverer self = {.all = all};
    ambiguous_scan scan = {all->barrier->heap, all->direct, IS_MOVABLE, note_holder, &self, .words = 0};
    for (const mutator *thread = all->threads->in_stripe[stripe].interrupted; thread; thread = thread->next_interrupted)
        scan_thread(&scan, thread);
    chunk_flush(all->barrier->log.pool, &self.holders, &all->holders);
}

static void cover_slot(void *context, uintptr_t *slot)
{
    coverer *self = context;
    barrier *barrier = self->all->barrier;
    if (!heap_has(barrier->heap, slot_load(slot), IS_YOUNG)) /* or it is in the log already */
        remembered_add(&barrier->log, &self->remembered, slot);
    if (self->all->starts_marking)
        satb_log(&barrier->satb, &self->satb_buffer, barrier->heap, slot_load(slot));
}

static void cover_holders(void *context, UNUSED size_t task)
{
    coverer self = {.all = context};
    barrier *barrier = self.all->barrier;
    FOR_EACH_POPPED (part, barrier->log.pool, &self.all->holders) {
        for (const uintptr_t *holder = part->words; holder < part->words + part->count; holder++) {
            header_set(*holder, header_of(*holder) & ~(uint64_t)HEADER_RETAINED);
            object_visit(*holder, header_of(*holder), cover_slot, &self);
        }
    }
    remembered_flush(&barrier->log, &self.remembered);
    satb_flush(&barrier->satb, &self.satb_buffer);
}

void split_store_cover(barrier *barrier, const registry *threads, const direct_table *direct, bool starts_marking)
{
    ASSERT_IN(WORLD_STOPPED);
    size_t count = load_relaxed(threads->interrupted_count);
    if (!count)
        return;
    const world *world = caa_container_of(threads, struct world, threads);
    covering all = {barrier, threads, direct, starts_marking, .holders = {0}};
    world->share(world->help_context, stripes_in_use(threads->dealt), count * WORK_PER_THREAD, find_holders, &all);
    world->share(world->help_context, count, count * WORK_PER_THREAD, cover_holders, &all);
}
