/* What the calls of lull/operations.h share, and what the rest of the runtime asks of them. */
#ifndef LULL_RUNTIME_OPERATIONS_H
#define LULL_RUNTIME_OPERATIONS_H

#include "runtime/runtime.h"

/* On failure sets the last error. */
typedef bool operation(collector *gc, FILE *to, const void *argument);

/* Runs `work` so that no pause waits for it, and flushes `to`. `call` is the public name, for errors. Returns 0 or -1.
 */
int operation_write(const char *call, FILE *to, operation *work, const void *argument);

/* For the last lull_shutdown, whose caller is not attached. */
void runtime_remove_listeners(void);
/* In the child of a fork. */
void runtime_forget_listeners(collector *gc);

#endif
