/* The thread that sleeps until lull-cmd calls. runtime/core/command_protocol.h says how.
 *
 * It runs public calls, which take the instance's lock, so it is stopped without that lock, and before the collector.
 * Whoever starts or stops it first takes its state to CHANGING, so only one does at a time. */
#pragma once

#include "safepoint/safe.h"

typedef enum command_thread_state {
    COMMANDS_ABSENT,
    COMMANDS_LACKING, /* since a fork */
    COMMANDS_CHANGING,
    COMMANDS_PRESENT,
} command_thread_state;

extern _Atomic command_thread_state command_state;

/* With the instance's lock. `serve` answers one client. On failure sets the last error. */
bool command_thread_start(void (*serve)(uint64_t token));
void command_thread_stop(void);
/* For `serve`, which must not go on waiting for a client then. */
bool command_thread_is_quitting(void);

/* The child of a fork lacks it at first: see runtime/libc/children.c. */
void command_thread_after_fork(void);

HOT bool command_thread_is_lacking(void)
{
    return UNLIKELY(load_relaxed(command_state) == COMMANDS_LACKING);
}

/* For safe_call: starts it again. */
void *command_thread_restart(void *unused);
/* These start it again, and end it until then. They do nothing but on a running thread outside a signal handler. `self`
 * may be null. */
void command_thread_revive(mutator *self);
void command_thread_withdraw(mutator *self);
