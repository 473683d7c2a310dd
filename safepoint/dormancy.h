/* Dormant threads: those that have stayed safe from one young pause to the next. They have no TLAB and no barrier
 * buffers, so a stop does not look at them, and a pause only reads their stacks.
 *
 * INV-DORMANT: a thread that a stop does not look at stays safe until that stop has ended.
 * A pause makes a thread dormant by compare-and-swap on its state, and the thread finds the mark as it leaves the safe
 * state. It then pushes itself on `roused` before it reads `stops`, and a leader raises `stops` before it takes
 * `roused`. Both sides are sequentially consistent, so the leader sees the thread, or the thread sees the stop. */
#pragma once

#include "safepoint/mutator.h"

/* In a young pause, for an awake thread of the caller's stripe whose TLAB is retired. If it has not run since the last
 * such call, takes it off the awake list and returns true. */
bool dormancy_begin(registry *threads, mutator *thread);
/* For the calling thread, if its state has MUTATOR_DORMANT. */
void dormancy_end(registry *threads, mutator *self);

/* These need the world's lock. */

/* Lists the stripe's roused threads as awake. */
void dormancy_take_roused(registry *threads, size_t stripe);
/* Takes a thread that leaves the registry off these lists. */
void dormancy_forget(registry *threads, mutator *thread);
