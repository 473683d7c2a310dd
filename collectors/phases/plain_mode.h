/* What changes for the whole collector once a program uses plain memory. All need the world's lock. */
#pragma once

#include "collectors/collector.h"

/* When every thread is a mutator. On failure sets the last error. */
bool plain_mode_enter(collector *gc, const globals *found);
/* Before a young pause: decides whether it can afford to scan plain memory for pointers to what it would move. */
void plain_mode_reconsider(collector *gc);
/* With the gate closed, after the sweep: takes up the tracking of written pages again if it has been lost. */
void plain_mode_after_cycle(collector *gc);
/* In the child of a fork, with the gate closed. */
void plain_mode_after_fork(collector *gc);

/* Plain code writes into parked stacks without lull_fiber_store, unless the program promises otherwise. */
static inline bool plain_mode_lets_fibers_settle(const collector *gc)
{
    return !heap_has_plain(&gc->heap) || gc->options.private_stacks;
}
