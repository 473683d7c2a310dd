/* Putting a collector together, and taking it apart. */
#pragma once

#include "collectors/collector.h"

/* Reads the options and starts everything. On failure sets the last error and leaves nothing behind. */
collector *collector_new(const char *program_options, const char *environment_options);
/* No thread may be attached. */
void collector_free(collector *gc);
machine_facts collector_machine_facts(const collector *gc);
/* In the child of a fork. */
void collector_forget_threads(collector *gc);
/* For safe_call, given a collector that lacks its threads. */
void *collector_restart_threads(void *context);
