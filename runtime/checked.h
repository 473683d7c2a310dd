/* What the checks behind -DLULL_CHECKED share. */
#ifndef LULL_RUNTIME_CHECKED_H
#define LULL_RUNTIME_CHECKED_H

#include "runtime/runtime.h"

/* For calls that attach their thread by themselves. Fatal in a blocking call, or if lull is not running. */
mutator *checked_enter(const char *site);
/* Whether an address outside the heap is in a stack or a range that every pause scans. The thread is running. */
bool checked_is_root(mutator *self, const void *address);
bool checked_is_in_a_fiber(mutator *self, const void *address, bool if_running);

#endif
