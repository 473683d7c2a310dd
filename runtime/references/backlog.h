/* Keeping cleaners from piling up, whether their objects are dead already or have yet to be found so. */
#pragma once

#include "collectors/collector.h"

/* Before a thread other than the cleaner thread registers a cleaner. It may collect, and wait for cleaners to run. */
void backlog_pace(collector *gc, mutator *self);
/* Waits for a few of the queued cleaners. False if none is queued, or none runs. */
bool backlog_await_some(collector *gc, mutator *self);
void backlog_after_fork(void);
