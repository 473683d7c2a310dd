#include "collectors/control/service.h"

#include "collectors/control/concurrent.h"
#include "collectors/control/postponement.h"
#include "collectors/control/requests.h"
#include "collectors/control/uncommit.h"
#include "collectors/phases/embedding.h"
#include "collectors/policy/idleness.h"
#include "support/arena.h"

#define CLEANERS_TURN (200 * MILLISECOND) /* in which they free what a periodic collection found */

enum { REST_PER_PAUSE = 4 };

/* Without G1PeriodicGCInterval, lull decides when. */
static bool watches_idleness(const collector *gc)
{
    return !gc->options.periodic_interval_given;
}

bool service_is_needed(const collector *gc)
{
    return watches_idleness(gc) || gc->options.periodic_interval_millis > 0 || gc->uncommitter.has_timer;
}

/* An idle program makes no young pauses, so the mixed ones are made for it. */
static void finish_cycle(collector *gc)
{
    uint64_t cycle = load_relaxed(gc->cycle.started);
    while (collector_phase(gc) != PHASE_IDLE && load_relaxed(gc->cycle.started) == cycle &&
           !load_relaxed(gc->service_thread.quitting)) {
        concurrent_drive(gc);
        uint64_t began = os_now();
        if (collector_phase(gc) == PHASE_MIXING)
            request_run(&(collection_request){gc, YOUNG_PERIODIC, REQUEST_YOUNG});
        os_sleep(MAX(MILLISECOND, REST_PER_PAUSE * (os_now() - began)));
    }
}

static void collect_for_idleness(collector *gc)
{
    if (!embedding_forbids_pause(gc)) {
        request_run(&(collection_request){gc, YOUNG_PERIODIC, REQUEST_CYCLE});
        finish_cycle(gc);
    }
    world_lock(&gc->world);
    uncommit_shrink(gc, SHRINK_WHEN_QUIET);
    gc->uncommitter.has_surplus = false;
    world_unlock(&gc->world);
    /* An idle program has no use for the room that the heap's size allows it. */
    bool keeps_all = gc->options.always_pretouch;
    uncommit_beyond(gc, keeps_all ? load_relaxed(gc->limits.capacity) : ergonomics_quiet_floor(&gc->options),
                    !keeps_all);
}

static idleness_sample sample_idleness(collector *gc)
{
    size_t direct = load_relaxed(gc->direct.bytes);
    return (idleness_sample){os_now(), registry_allocated_bytes(&gc->world.threads),
                             load_relaxed(gc->weak.cleaners_made), heap_backed_bytes(&gc->heap) + direct,
                             collector_used_bytes(gc) + direct};
}

/* Returns whether it collected. */
static bool watch_idleness(collector *gc, idleness *watch)
{
    idleness_sample now = sample_idleness(gc);
    bool is_stirred = !load_relaxed(gc->uncommitter.wakes_above) || now.cleaners != watch->seen.cleaners;
    bool collects = idleness_look(watch, &now, is_stirred);
    if (collects) {
        uint64_t before = os_processor_time(pthread_self());
        if (watch->wants_another) /* so that it empties sparse regions */
            store_relaxed(gc->cycle.urgent, true);
        collect_for_idleness(gc);
        now = sample_idleness(gc);
        /* The collector's other threads have worked about as long. */
        uint64_t threads = gc->plan.marks_concurrently ? 1 + gc->options.concurrent_threads : gc->plan.full_workers;
        idleness_after_collection(watch, &now, (os_processor_time(pthread_self()) - before) * threads);
    }
    store_relaxed(gc->uncommitter.wakes_above, watch->is_watching ? 0 : watch->floor);
    return collects;
}

void *service_run(void *context)
{
    collector *gc = context;
    uncommitter *self = &gc->uncommitter;
    uint64_t interval = (uint64_t)(gc->options.periodic_interval_millis * MILLISECOND);
    uint64_t rested_since = 0, purge_at = OS_FOREVER;
    idleness watch = {.floor = MAX(ergonomics_quiet_floor(&gc->options), IDLE_FOOTPRINT),
                      .is_concurrent = gc->plan.marks_concurrently};
    /* A thread that is started again, after a fork, may find much to look after. */
    if (watches_idleness(gc)) {
        store_relaxed(self->wakes_above, watch.floor);
        service_note_allocation(gc, 0);
    }
    for (uint32_t seen; thread_group_continues(&gc->service_thread, &seen);) {
        if (postponement_await(gc))
            request_run(&(collection_request){gc, YOUNG_EDEN_FULL, REQUEST_YOUNG});
        world_lock(&gc->world);
        uint64_t now = os_now();
        if (self->has_timer && now >= self->shrink_at)
            uncommit_shrink(gc, SHRINK_LATER);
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
            uncommit_beyond(gc, size, false);
            purge_at = now;
        } else if (now >= purge_at) {
            arena_purge();
            purge_at = OS_FOREVER;
        } else if (now >= collect_at) {
            collect_for_idleness(gc);
            rested_since = os_now();
            purge_at = MIN(purge_at, rested_since + CLEANERS_TURN);
        } else if (watches_idleness(gc) && watch_idleness(gc, &watch)) {
            purge_at = MIN(purge_at, os_now() + CLEANERS_TURN);
        } else {
            uint64_t next = MIN(MIN(shrink_at, collect_at), MIN(purge_at, idleness_next_look(&watch)));
            event_count_wait(&gc->service_thread.work, seen, next == OS_FOREVER ? OS_FOREVER : less_or_zero(next, now));
        }
    }
    return NULL;
}
