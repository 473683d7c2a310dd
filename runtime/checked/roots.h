/* -DLULL_CHECKED for roots. */
#pragma once

#include "runtime/core/instance.h"

#define BLOCKING_ADVICE                                                                               \
    "this thread is in a blocking call, which may use only plain bytes: do this before the call, or " \
    "inside lull_call_managed"

/* For calls that attach their thread by themselves. Fatal in a blocking call, or if lull is not running. */
mutator *checked_enter(const char *site);
/* Whether an address outside the heap is in a stack or a range that every pause scans. The thread is running. */
bool checked_is_root(mutator *self, const void *address);
bool checked_is_in_a_fiber(mutator *self, const void *address, bool if_running);
