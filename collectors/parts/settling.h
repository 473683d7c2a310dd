/* Settling the stacks that have not changed since the last young pause: what such a stack names is pinned by handles,
 * and pauses skip it until it runs again. Parked fibers are settled (INV-FIBER-ROOTS), and so are dormant threads if
 * the program has promised that nothing writes a pointer into their stacks. */
#pragma once

#include "collectors/parts/parts.h"

/* In a young pause, after roots_retire_tlabs. This also makes threads dormant, whether or not it settles them. */
void settle_threads(const parts *parts, bool stacks_are_private);
/* The same for fibers. Returns the number of words scanned. */
size_t settle_fibers(const parts *parts);
/* At the start of any pause: frees the pins of the threads that are no longer settled. */
void settle_free_stale_pins(const parts *parts);
