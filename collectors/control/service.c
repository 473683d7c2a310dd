#include "collectors/control/service.h"

#include "collectors/control/concurrent.h"
#include "collectors/control/requests.h"
#include "collectors/control/uncommit.h"
#include "support/arena.h"

#define CLEANERS_TURN (200 * MILLISECOND) /* in which they free what a periodic collection found */

/* An idle program makes no young pauses, so the mixed ones are made for it. */
static void finish_cycle(collector *gc)
{
    for (uint64_t cycle = load_relaxed(gc->cycle.started);
         collector_phase(gc) != PHASE_IDLE && load_relaxed(gc->cycle.started) == cycle &&
         !load_relaxed(gc->service_thread.quitting);
         os_sleep(MILLISECOND)) {
        concurrent_drive(gc);
        if (collector_phase(gc) == PHASE_MIXING)
            request_run(&(collection_request){gc, YOUNG_PERIODIC, REQUEST_YOUNG});
    }
}

static void collect_for_idleness(collector *gc)
{
    request_run(&(collection_request){gc, YOUNG_PERIODIC, REQUEST_CYCLE});
    finish_cycle(gc);
    world_lock(&gc->world);
    uncommit_shrink(gc, true);
    gc->uncommitter.has_surplus = false;
    world_unlock(&gc->world);
    /* An idle program has no use for the room that the heap's size allows it. */
    size_t size = gc->options.always_pretouch ? load_relaxed(gc->limits.capacity) : gc->options.initial_heap_bytes;
    uncommit_regions(gc, size);
    if (!gc->options.always_pretouch)
        uncommit_holes(gc, size);
}

void *service_run(void *context)
{
    collector *gc = context;
    uncommitter *self = &gc->uncommitter;
    uint64_t interval = (uint64_t)(gc->options.periodic_interval_millis * MILLISECOND);
    uint64_t rested_since = 0, purge_at = OS_FOREVER;
    for (uint32_t seen; thread_group_continues(&gc->service_thread, &seen);) {
        world_lock(&gc->world);
        uint64_t now = os_now();
        if (self->has_timer && now >= self->shrink_at)
            uncommit_shrink(gc, false);
        size_t size = load_relaxed(gc->limits.capacity);
        bool has_grown = gc->options.always_pretouch && size > self->touched_bytes;
        if (has_grown)
            heap_commit_next(&gc->heap, uncommit_free_within(&gc->heap, size));
        self->touched_bytes = size;
        bool has_surplus = self->has_surplus;
        self->has_surplus = false;
        uint64_t shrink_at = self->has_timer ? self->shrink_at : OS_FOREVER;
        uint64_t collect_at = interval ? MAX(gc->last_collection_end, rested_since) + interval : OS_FOREVER;
        world_unlock(&gc->world);

        if (has_grown)
            heap_touch(&gc->heap, uncommit_free_within(&gc->heap, size));
        if (has_surplus) {
            uncommit_regions(gc, size);
            purge_at = now;
        } else if (now >= purge_at) {
            arena_purge();
            purge_at = OS_FOREVER;
        } else if (now >= collect_at) {
            collect_for_idleness(gc);
            rested_since = os_now();
            purge_at = MIN(purge_at, rested_since + CLEANERS_TURN);
        } else {
            uint64_t next = MIN(MIN(shrink_at, collect_at), purge_at);
            event_count_wait(&gc->service_thread.work, seen, next == OS_FOREVER ? OS_FOREVER : next - now);
        }
    }
    return NULL;
}
