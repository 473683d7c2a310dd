/* Parsing the options of lull_init's argument and LULL_OPTIONS. */
#pragma once

#include "support/options/values.h"

/* Reads `program` and then `environment`; either may be NULL. Warns of options that the collector does not use.
 * On failure, sets the thread's last error. */
bool options_parse(options *result, const char *program, const char *environment, const machine_facts *machine);

/* For a later lull_init: warns of each option in the texts that differs from `current`. False if they are invalid. */
bool options_compare(const options *current, const char *program, const char *environment,
                     const machine_facts *machine);

/* Applies options that can change while running. On failure sets the last error and leaves `current` alone.
 * The caller passes the changed `log` to log_open. */
bool options_change(options *current, const char *text);
