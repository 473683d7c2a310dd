/* What to call a thread in a message: the name that it attached with, or else the kernel's, which may change at any
 * time. All of these keep errno. */
#pragma once

#include "safepoint/mutator.h"

typedef struct thread_name {
    char text[sizeof((mutator *)0)->name];
} thread_name;

thread_name thread_name_own(const mutator *self);

/* Asks the kernel, which is too slow for a pause. Both need the world's lock. */
void thread_name_refresh(mutator *thread);
/* As of the last refresh. `name` is the thread's, or a copy made while it was stopped. */
const char *thread_name_known(const mutator *thread, const char *name);
