/* The thread that runs cleaners and frees dead buffers. */
#pragma once

#include "collectors/collector.h"

/* Starts the cleaner thread unless it runs. On failure sets the last error. */
bool cleaners_start(collector *gc);
/* The same, with the instance's lock. */
bool cleaners_start_locked(collector *gc);
/* Ends that thread, after the cleaner that it is running. The caller is not attached. False if there was none. */
bool cleaners_stop(collector *gc);
void cleaners_after_fork(collector *gc);
