/* Allocation's slow path: TLAB refills, and objects that are born old. */
#pragma once

#include "collectors/collector.h"

typedef enum allocation_outcome {
    ALLOCATED,
    EDEN_IS_FULL,
    OLD_NEEDS_ATTENTION,
    NO_ROOM,
} allocation_outcome;

/* It lives on the allocating thread's stack, which keeps `object` alive and in place. */
typedef struct allocation {
    collector *gc;
    mutator *thread;
    uint64_t header; /* without a size */
    size_t bytes;
    space space;
    uintptr_t object;   /* a large one is not cleared yet, and has no header of its own */
    size_t taken_bytes; /* for a large object, or for a plain one with the slots claimed beside it; else 0 */

    allocation_outcome outcome;
    uint64_t epoch_seen;
    size_t turn;         /* 0, or where its bytes end in the queue of those that wait for room */
    uint64_t last_cycle; /* the last one that it will wait for; 0 until it has had to */
    size_t inflow_seen;  /* when that was chosen */
    unsigned lost_races; /* for the room that cycles have made */
    /* After waiting through another's pause it gets a TLAB even if eden is full again. After leading one it gets a long
     * TLAB, because it is likely to lead the next too. */
    enum { CLAIM_NOTHING, CLAIM_TLAB, CLAIM_LONG_TLAB } claim;
    bool is_last_try; /* the tightest compaction has been made for it */
    bool attended, had_young_pause, overhead_exceeded, is_out_of_memory;
} allocation;

static inline bool allocation_is_large(const allocation *wanted)
{
    return wanted->bytes > (wanted->space == SPACE_PLAIN ? PLAIN_LARGEST : MAX_SMALL_BYTES);
}

/* When it has its object, or has failed. */
static inline void allocation_leave_queue(allocation *wanted)
{
    if (wanted->turn)
        add_relaxed(wanted->gc->cycle.served_bytes, wanted->bytes);
    wanted->turn = 0;
}

/* The last resort ignores every limit but -Xmx. */
allocation_outcome allocation_try(collector *gc, allocation *wanted, bool last_resort);
