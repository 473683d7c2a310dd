/* Brackets, blocking calls and managed calls. */
#pragma once

#include "safepoint/wait.h"

/* Opens a bracket on an attached thread, which is running afterwards. `name` may be null. */
void nesting_open(mutator *self, const char *name, bool by_init);
/* Closes the innermost bracket. False if there is no such. */
bool nesting_close(mutator *self, bool only_by_init);
/* Before detaching. Fatal inside a blocking call and on a fiber. */
void nesting_end(mutator *self);

/* Runs `call` so that no pause waits for it, whatever state the caller is in. */
void *runtime_call_unstoppable(void *(*call)(void *), void *argument);
/* The same for the program's code, which stays on the caller's stack. */
void *runtime_call_blocking(void *(*call)(void *), void *argument);
/* The way back in, for a thread that is safe. */
void *runtime_call_managed(mutator *self, void *(*call)(void *), void *argument);
