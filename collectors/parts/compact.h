/* The collection of the whole heap in one pause: mark, then slide or only sweep. Everything is old afterwards. */
#pragma once

#include "collectors/parts/mark.h"

typedef struct compact_order {
    unsigned worker_count;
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

/* In a pause, after roots_retire_tlabs, when no concurrent work is running and there are no candidates. `scratch` has
 * room for the index of every region. */
compact_result compact(marker *marker, const compact_order *order, uint32_t *scratch);
