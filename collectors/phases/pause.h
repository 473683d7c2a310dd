/* What every pause does: stopping, verifying, counting and resuming. The caller holds the world's lock. */
#pragma once

#include "collectors/collector.h"

#include <sys/resource.h>

typedef struct occupancy {
    size_t young_bytes, old_bytes;
    size_t survivor_bytes, large_bytes; /* a part of each */
} occupancy;

typedef struct pause_record {
    uint64_t id;
    const char *operation;
    uint64_t began, time_to_stop, time_since_last;
    uint64_t duration; /* from the request to stop, without the verifier's time */
    uint64_t verify_time, processor_time_before;
    uint64_t target;      /* 0 if there is none */
    char late_thread[64]; /* of a missed pause, if one thread took most of the time to stop */
    occupancy before, after;
    struct rusage usage_before;
} pause_record;

static inline bool pause_missed(const pause_record *record)
{
    return record->target && record->duration > record->target;
}

typedef enum verify_moment {
    BEFORE_YOUNG_PAUSE,
    AFTER_YOUNG_PAUSE,
    BEFORE_FULL_PAUSE,
    AFTER_FULL_PAUSE,
    AT_MARK_START,
    AT_MARK_END,
} verify_moment;

/* False if the world would not stop, now or a short while ago. */
bool pause_begin(collector *gc, pause_record *record, const char *operation);
void pause_end(collector *gc, pause_record *record);
/* A delay that is no collection's pause. Any thread may count one. */
void pause_count_stall(collector *gc, stall_kind kind, uint64_t duration);
/* Verifies the heap, if the options ask for that at this moment. */
void pause_verify(collector *gc, pause_record *record, verify_moment moment);

typedef enum young_reason {
    YOUNG_EDEN_FULL,
    YOUNG_OLD_GROWING, /* by large or pretenured objects */
    YOUNG_PLAIN_GROWING,
    YOUNG_EXPLICIT,
    YOUNG_DIRECT,   /* direct memory is running out */
    YOUNG_CLEANERS, /* they are many, or descriptors are running out */
    YOUNG_PERIODIC,
} young_reason;

typedef enum pause_outcome { PAUSE_REFUSED, PAUSE_DONE, PAUSE_OUT_OF_ROOM, PAUSE_OVERHEAD_EXCEEDED } pause_outcome;
