/* What metrics, listeners and tracers see. It is all recorded after the pause that it describes.
 *
 * Each listener has a ring with one consumer, and one producer at a time: the holder of the world's lock, which also
 * guards the list of rings. A full ring drops the event, so the producer never waits. */
#pragma once

#include "lull/operations.h"
#include "support/basics.h"
#include "support/event_count.h"

typedef enum stall_kind {
    STALL_ALLOCATION,
    STALL_ASSIST,
    STALL_ABANDONED_STOP,
    STALL_SNAPSHOT,
    STALL_AROUND_PAUSE,
    STALL_CLEANERS,
    STALL_KINDS
} stall_kind;

enum { EVENT_KINDS = LULL_EVENT_CYCLE + 1, DURATION_BOUNDS = 19, RING_EVENTS = 4096 };

extern const char *const event_names[EVENT_KINDS], *const stall_names[STALL_KINDS];
extern const uint64_t duration_bounds[DURATION_BOUNDS];

typedef struct durations {
    _Atomic uint64_t total;
    _Atomic uint64_t counts[DURATION_BOUNDS + 1]; /* above the bound before, up to and including this one */
} durations;

typedef struct event_ring {
    struct event_ring *next;
    uint64_t dropped; /* the producer's */
    event_count news;
    _Atomic uint32_t put, taken;
    _Atomic bool closed;
    lull_event events[RING_EVENTS];
} event_ring;

typedef struct events {
    durations by_kind[EVENT_KINDS], stalls[STALL_KINDS];
    event_ring *rings;
    _Atomic uint32_t named_dumps;        /* heap dumps whose names lull has chosen */
    _Atomic uint32_t out_of_memory_dump; /* how far it is */
} events;

void durations_record(durations *all, uint64_t nanoseconds);
/* Counts the event, fires its probe and queues it. Needs the world's lock. */
void events_publish(events *watch, const lull_event *event);

/* Waits for the next event. False once the ring is closed and empty. `before_sleep` runs before each wait. */
bool event_ring_take(event_ring *ring, lull_event *event, void (*before_sleep)(void));
/* The ring has left the list. */
void event_ring_close(event_ring *ring);
