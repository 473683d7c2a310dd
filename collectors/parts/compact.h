/* The collection of the whole heap in one pause: mark, then slide or only sweep. Everything is old afterwards. */
#ifndef LULL_COLLECTORS_PARTS_COMPACT_H
#define LULL_COLLECTORS_PARTS_COMPACT_H

#include "collectors/parts/mark.h"

typedef struct compact_order {
    unsigned seats;
    bool slides;
    bool tightly; /* as the last resort: leaves one unfilled region and not one for each worker, and moves large objects
                   */
    bool moves_everything;
    uint64_t serial; /* of the full pause */
} compact_order;

enum { COMPACT_MARK, COMPACT_PLAN, COMPACT_ADJUST, COMPACT_MOVE, COMPACT_FINISH, COMPACT_PHASES };

typedef struct compact_result {
    uint64_t times[COMPACT_PHASES];
} compact_result;

/* In a pause, after roots_retire_buffers, when no concurrent work is running and there are no candidates. `scratch` has
 * room for the index of every region. */
compact_result compact(marker *marker, const compact_order *order, uint32_t *scratch);

#endif
