#include "collectors/telemetry/events.h"

#include <sys/sdt.h>

#define DECADE(unit) (unit), 2 * (unit), 5 * (unit)

const char *const event_names[EVENT_KINDS] = {
    [LULL_EVENT_YOUNG] = "young",   [LULL_EVENT_MIXED] = "mixed",
    [LULL_EVENT_FULL] = "full",     [LULL_EVENT_INITIAL_MARK] = "initial_mark",
    [LULL_EVENT_REMARK] = "remark", [LULL_EVENT_CLEANUP] = "cleanup",
    [LULL_EVENT_CYCLE] = "cycle"};

const char *const stall_names[STALL_KINDS] = {[STALL_ALLOCATION] = "allocation",         [STALL_ASSIST] = "assist",
                                              [STALL_ABANDONED_STOP] = "abandoned_stop", [STALL_SNAPSHOT] = "snapshot",
                                              [STALL_AROUND_PAUSE] = "around_pause",     [STALL_CLEANERS] = "cleaners"};

const uint64_t duration_bounds[DURATION_BOUNDS] = {DECADE(10 * MICROSECOND),
                                                   DECADE(100 * MICROSECOND),
                                                   DECADE(MILLISECOND),
                                                   DECADE(10 * MILLISECOND),
                                                   DECADE(100 * MILLISECOND),
                                                   DECADE(SECOND),
                                                   10 * SECOND};

void durations_record(durations *all, uint64_t nanoseconds)
{
    unsigned bucket = 0;
    while (bucket < DURATION_BOUNDS && nanoseconds > duration_bounds[bucket])
        bucket++;
    add_relaxed(all->counts[bucket], 1);
    add_relaxed(all->total, nanoseconds);
}

static void put(event_ring *ring, const lull_event *event)
{
    uint32_t count = load_relaxed(ring->put);
    /* acquire and release: they pair with event_ring_take, and hand the slot back and forth. */
    if (count - atomic_load_explicit(&ring->taken, memory_order_acquire) == RING_EVENTS) {
        ring->dropped++;
        return;
    }
    ring->events[count % RING_EVENTS] = *event;
    ring->events[count % RING_EVENTS].dropped = ring->dropped;
    ring->dropped = 0;
    atomic_store_explicit(&ring->put, count + 1, memory_order_release);
    event_count_signal(&ring->news, 1);
}

void events_publish(events *watch, const lull_event *event)
{
    ASSERT_IN(WORLD_LOCKED);
    durations_record(&watch->by_kind[event->kind], event->duration_ns);
    if (event->kind == LULL_EVENT_CYCLE)
        STAP_PROBE5(lull, cycle, event->id, event->start_ns, event->duration_ns, event->used_bytes_before,
                    event->used_bytes_after);
    else
        STAP_PROBE6(lull, pause, event->id, event->start_ns, event->duration_ns, event->used_bytes_before,
                    event->used_bytes_after, event->name);
    for (event_ring *ring = watch->rings; ring; ring = ring->next)
        put(ring, event);
}

bool event_ring_take(event_ring *ring, lull_event *event, void (*before_sleep)(void))
{
    for (uint32_t taken = load_relaxed(ring->taken);;) {
        uint32_t news = event_count_read(&ring->news);
        /* acquire, both: whoever sees the closing sees the events before it. */
        bool closed = atomic_load_explicit(&ring->closed, memory_order_acquire);
        if (atomic_load_explicit(&ring->put, memory_order_acquire) != taken) {
            *event = ring->events[taken % RING_EVENTS];
            atomic_store_explicit(&ring->taken, taken + 1, memory_order_release); /* pairs with put */
            return true;
        }
        if (closed)
            return false;
        before_sleep();
        event_count_wait(&ring->news, news, OS_FOREVER);
    }
}

void event_ring_close(event_ring *ring)
{
    atomic_store_explicit(&ring->closed, true, memory_order_release); /* pairs with event_ring_take */
    event_count_signal(&ring->news, 1);
}
