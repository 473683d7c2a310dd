/* Marking the values of weak maps, after everything else and in time that grows no faster than the entries.
 *
 * INV-EPHEMERONS: when marking ends, the value of each mapping whose map and key are alive is marked.
 * A first pass greys the values of the mappings that are alive already, and the ordinary markers trace them. A second
 * pass files each of the rest under the object that it waits for. From then on one thread at a time marks, and looks up
 * each object that it marks. A value that is set meanwhile was reachable, and one that is read is greyed by its reader,
 * so neither needs a pass. A stage changes only while nobody marks. */
#pragma once

#include "collectors/parts/parts.h"

typedef enum ephemeron_stage { EPHEMERONS_UNSEEN, EPHEMERONS_GREYING, EPHEMERONS_WATCHING } ephemeron_stage;

typedef struct ephemerons {
    const parts *parts;
    /* Works off one item of the marker's queue. Returns the object that has become marked, or 0. */
    uintptr_t (*mark_one)(void *context, work_stack *work, uintptr_t item);
    void *context;
    _Atomic uint32_t stage;
    _Atomic bool watcher_is_in;
    _Atomic uint32_t first_woken; /* of a bucket that is being gone through */
    size_t buckets;
} ephemerons;

/* When marking has run out of work and nobody marks: starts the next stage. False if there is none. */
bool ephemerons_advance(ephemerons *self);
bool ephemerons_have_work(const ephemerons *self);
/* Greys the values of the next few mappings, in the first pass. False if there are none. */
bool ephemerons_grey_some(ephemerons *self, work_stack *work);
/* What mark_until does in the last stage. Returns the steps that it took. */
size_t ephemerons_watch_until(ephemerons *self, uint64_t deadline, const _Atomic uint32_t *interrupt);
