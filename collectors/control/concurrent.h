/* Running a cycle's work in slices, on background threads and on mutators that are safe or not attached.
 * collectors/phases/cycle.h says why it is safe. */
#pragma once

#include "collectors/collector.h"

/* These three take the collector, for a thread group or for safe_call. */
void *concurrent_run_background(void *context);
/* Does one slice as an assist. Returns null if there was no work. */
void *concurrent_assist(void *context);
/* Helps to clear weak references until that has ended. */
void *concurrent_await_clearing(void *context);

/* Works on the cycle until its concurrent part ends or the limits are renewed. */
void concurrent_drive(collector *gc);
