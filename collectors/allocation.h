/* Allocation's slow path, and what is done when there is no room. */
#ifndef LULL_COLLECTORS_ALLOCATION_H
#define LULL_COLLECTORS_ALLOCATION_H

#include "collectors/collector.h"

typedef enum allocation_outcome {
    ALLOCATED,
    EDEN_IS_FULL,
    OLD_NEEDS_ATTENTION,
    NO_ROOM,
} allocation_outcome;

/* It lives on the allocating thread's stack, which keeps `object` alive and in place. */
typedef struct request {
    collector *gc;
    mutator *thread;
    uint64_t header; /* without a size */
    size_t bytes;
    home home;
    uintptr_t object; /* a large one is not cleared yet, and has no header of its own */

    allocation_outcome outcome;
    uint64_t reliefs_seen;
    uint64_t last_cycle; /* the last one that it will wait for; 0 until it has had to */
    bool was_overtaken;  /* it waited through another's pause, so it gets a buffer even if eden is full again */
    bool has_led;        /* likewise after its own, and a long one, because it is likely to lead the next too */
    bool is_desperate;   /* the tightest compaction has been made for it */
    bool attended, had_young_pause, over_limit, hopeless;
} request;

static inline bool request_is_large(const request *wanted)
{
    return wanted->bytes > MAX_SMALL_BYTES;
}

/* The thread is busy, or the world is stopped. The last resort ignores every budget. */
allocation_outcome allocation_try(collector *gc, request *wanted, bool last_resort);

/* The rest are for safe_call. */

/* Takes a request whose last try failed, and makes one step toward room: it may serve it, or find it hopeless. */
void *relieve_allocation(void *wanted);
/* These take the collector. */
void *relieve_remembered_log(void *context);
void *assist_cycle(void *context);

#endif
