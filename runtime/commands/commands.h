/* Carrying out lull-cmd's commands, on their own thread. lull runs for as long as that does. */
#pragma once

#include "runtime/core/command_protocol.h"
#include "support/descriptor.h"

typedef struct command {
    const char *words[COMMAND_MOST_WORDS]; /* its name, and its arguments */
    size_t count;
    const descriptor *file; /* the client's; closed if it sent none */
    FILE *to;
} command;

/* These set the last error on failure. */
bool command_run(const command *asked);

/* collect.c */
bool command_run_collection(const command *asked);

/* settings.c */
bool command_flags(const command *asked);
bool command_set_flag(const command *asked);
bool command_change_log(const command *asked);
