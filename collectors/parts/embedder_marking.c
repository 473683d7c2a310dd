#include "collectors/parts/embedder_marking.h"

#include "collectors/parts/embedder_roots.h"
#include "collectors/parts/finalizers.h"
#include "collectors/parts/links.h"

#include <string.h>

enum { STEPS_PER_LOOK = 32 }; /* at the clock */
enum { PATIENCE = 16 };

bool embedder_begin_remark(marker *marker, size_t *done)
{
    embedder *self = marker->parts->embedder;
    uint64_t began = os_now();
    if (!self || !embedder_trace_listed(self, done, &marker->grey))
        return false;
    bool is_first = !self->tracing_time;
    self->tracing_time = os_now() - began + 1;
    return is_first;
}

bool embedder_finish_marking(marker *marker, size_t *done, uint64_t deadline)
{
    embedder *self = marker->parts->embedder;
    /* The next remark would call all procedures again, so this one goes on until it has found several times as many. */
    if (self && self->tracing_time)
        deadline = MAX(deadline, os_now() + PATIENCE * self->tracing_time);
    if (!written_pages_are_tracked(&marker->precleaner.pages)) /* and would scan everything again */
        deadline = OS_FOREVER;
    while (self && !mark_has_work(marker) && embedder_trace_listed(self, done, &marker->grey)) {
        mark_until(marker, deadline, NULL);
        if (os_now() >= deadline && *done < load_relaxed(self->traced_count))
            return false;
    }
    return !mark_has_work(marker);
}

void embedder_end_marking(embedder *self)
{
    if (!self)
        return;
    memset(self->freed, 0, sizeof self->freed);
    self->revived_bytes = 0;
    links_clear_dead(self, LULL_SHORT_LINK);
    links_forget_sifting(self);
    self->calls.on_event(LULL_MARKING_ENDS);
    embedder_begin_chore(self, CHORE_ORDER_FINALIZERS);
    if (links_have_dead_target(self, LULL_LONG_LINK)) { /* INV-REVIVAL */
        embedder_do_chores(self, OS_FOREVER);
        links_clear_dead(self, LULL_LONG_LINK);
    }
}

void embedder_begin_chore(embedder *self, chore chore)
{
    self->cursor = SIZE_MAX;
    atomic_store_explicit(&self->chore, chore, memory_order_release); /* pairs with embedding_has_chore */
    store_relaxed(self->awaits_program, chore != CHORE_NONE);
}

static bool step(embedder *self, chore chore)
{
    if (chore == CHORE_SIFT_LINKS)
        return links_sift(self, &self->cursor);
    if (chore >= CHORE_PRUNE_SHORT_LINKS)
        return links_prune(self, chore == CHORE_PRUNE_SHORT_LINKS ? LULL_SHORT_LINK : LULL_LONG_LINK, &self->cursor);
    return finalizers_step(self, chore, &self->cursor);
}

void embedder_do_chores(embedder *self, uint64_t deadline)
{
    ASSERT_IN(WORLD_LOCKED);
    chore now;
    for (unsigned steps = 1; self && (now = load_relaxed(self->chore)) != CHORE_NONE; steps++) {
        if (!step(self, now))
            embedder_begin_chore(self, now == CHORE_SIFT_LINKS || now == CHORE_PRUNE_LONG_LINKS ? CHORE_NONE : now + 1);
        if (steps % STEPS_PER_LOOK == 0 && os_now() >= deadline)
            return;
    }
}
