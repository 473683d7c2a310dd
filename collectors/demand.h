/* Collections that something other than a full heap asks for: lull_collect, direct memory, an idle process. */
#ifndef LULL_COLLECTORS_DEMAND_H
#define LULL_COLLECTORS_DEMAND_H

#include "collectors/pause.h"

typedef enum demand_depth {
    DEMAND_YOUNG,
    DEMAND_START, /* of a cycle, if the collector is idle */
    DEMAND_CYCLE, /* begun after the call, up to the end of its sweep */
    DEMAND_FULL,  /* also what the last two are for a plan that has no cycle */
} demand_depth;

typedef struct demand {
    collector *gc;
    young_reason reason;
    demand_depth depth;
} demand;

/* These are for threads that are safe or not attached. */

/* Takes a demand. Returns null if it was for a young pause or a start, and that was not possible now. */
void *meet_demand(void *wanted);
/* These take the collector. */
void *collect_explicitly(void *context);
/* Helps to clear weak references until that has ended. */
void *await_clearing(void *context);

/* From relief.c, with the world's lock: a young pause, or a full one if the old generation has no room for that. */
pause_outcome relief_collect_young(collector *gc, young_reason reason, bool starts_cycle);
/* Without the lock: works on the cycle until it ends or the budget is renewed. */
void relief_drive_cycle(collector *gc);

#endif
