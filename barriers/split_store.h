/* INV-SPLIT-STORE: a store that the signal separates from its "is the slot young?" test is accounted for.
 * The holder is in the thread's registers, so it stays in place, but the pause may make it old. The store then goes
 * unlogged. So every pause that finds a thread stopped by the signal remembers all slots of the small old objects that
 * the thread points to, and a pause that starts marking greys what those slots hold. This repeats for as long as the
 * thread has not run on, because until then the signal is what stops it. */
#pragma once

#include "barriers/write_barrier.h"
#include "heap/direct_table.h"

/* At the end of a pause. */
void split_store_cover(barrier *barrier, const registry *threads, const direct_table *direct, bool starts_marking);
