/* Marking the values of weak maps, after everything else and in time that grows no faster than the entries.
 *
 * INV-EPHEMERONS: when marking ends, the value of each mapping whose map and key are alive is marked.
 * A first pass greys the values of the mappings that are alive already, and the ordinary markers trace them. A second
 * pass files each of the rest under the object that it waits for. From then on one thread at a time marks, and looks up
 * each object that it marks. A value that is set meanwhile was reachable, and one that is read is greyed by its reader,
 * so neither needs a pass. A stage changes only while nobody marks. */
#ifndef LULL_COLLECTORS_PARTS_EPHEMERONS_H
#define LULL_COLLECTORS_PARTS_EPHEMERONS_H

#include "collectors/parts/parts.h"

typedef enum ephemeron_stage { EPHEMERONS_UNSEEN, EPHEMERONS_GREYING, EPHEMERONS_WATCHING } ephemeron_stage;

typedef struct ephemerons {
    _Atomic uint32_t stage;
    _Atomic bool watcher_is_in;
    _Atomic uint32_t first_woken; /* of a bucket that is being gone through */
    size_t buckets;
} ephemerons;

struct marker;

/* When marking has run out of work and nobody marks: starts the next stage. False if there is none. */
bool ephemerons_advance(struct marker *marker);
bool ephemerons_have_work(const struct marker *marker);
/* Greys the values of the next few mappings, in the first pass. False if there are none. */
bool ephemerons_grey_some(struct marker *marker, work_stack *work);
/* What mark_for_a_while does in the last stage. */
bool ephemerons_watch_for_a_while(struct marker *marker, uint64_t deadline, const _Atomic uint32_t *interrupt);

#endif
