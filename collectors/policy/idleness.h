/* When a quiet program is collected unasked, so that what it has dropped goes. Times are nanoseconds.
 *
 * The program is looked at every few seconds while it is large and allocates, and otherwise left alone. */
#pragma once

#include "support/basics.h"
#include "support/os.h"

#define QUIET_BYTES_PER_SECOND (16 * MIB) /* a program that allocates more is busy */
#define IDLE_FOOTPRINT (16 * MIB)         /* is not worth a collection */

typedef struct idleness_sample {
    uint64_t now, allocated_bytes, cleaners; /* the last two are all that were ever made */
    size_t footprint, used_bytes;            /* memory that is held, and objects; both with direct memory */
} idleness_sample;

typedef struct idleness {
    size_t floor; /* the footprint that the program may keep */
    bool is_concurrent;
    bool is_watching;      /* else it waits for an allocation */
    bool wants_another;    /* the last collection may have left dead objects, or sparse regions */
    unsigned fruitless;    /* collections in a row */
    uint64_t cost;         /* of the last one, in processor time */
    idleness_sample seen;  /* at the last look */
    idleness_sample after; /* the last collection */
} idleness;

/* Whether to collect now. `is_stirred` says that the program has allocated since it stopped being watched. */
bool idleness_look(idleness *self, const idleness_sample *now, bool is_stirred);
void idleness_after_collection(idleness *self, const idleness_sample *now, uint64_t cost);
/* When to look again if nothing stirs, or OS_FOREVER. */
uint64_t idleness_next_look(const idleness *self);
