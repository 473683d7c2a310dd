/* The pauses that StressGC makes by counting allocations. Without StressGCInterval they start at the first allocation
 * and draw apart, until the small eden brings them more often. */
#pragma once

#include "collectors/collector.h"

/* Before a typed allocation: makes a pause if one is due. Returns whether the next allocation must be counted too. */
bool stress_count_allocation(collector *gc, mutator *self);
