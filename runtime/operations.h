/* What the calls of lull/operations.h share, and what the rest of the runtime asks of them. */
#ifndef LULL_RUNTIME_OPERATIONS_H
#define LULL_RUNTIME_OPERATIONS_H

#include "collectors/inspection/snapshot.h"
#include "runtime/runtime.h"

/* On failure sets the last error. */
typedef bool operation(FILE *to, const void *argument);

/* Runs `work` so that no pause waits for it, and flushes `to`. `call` is the public name, for errors. Returns 0 or -1.
 */
int operation_write(const char *call, FILE *to, operation *work, const void *argument);

lull_stats runtime_stats(collector *gc);
lull_node_stats runtime_node_stats(const collector *gc, unsigned node);

/* snapshot_take, for any thread. */
void *operation_snapshot(const char *purpose, snapshot_job *job, const void *question, size_t answer_bytes);

/* At the start, since running out of memory is too late to learn of a wrong path. It only warns. */
void runtime_check_dump_path(const collector *gc);
/* When an allocation has failed, before the process ends for that. Keeps the last error. */
void runtime_dump_on_out_of_memory(void);
/* For the last lull_shutdown: it takes the listeners while it holds the runtime, and ends them when it neither holds it
 * nor is attached. Afterwards no listener is running. */
event_ring *runtime_take_listeners(collector *gc);
void runtime_end_listeners(event_ring *taken);
/* In the child of a fork, which has no listeners and has written no dump. `gc` may be null. */
void runtime_forget_listeners(collector *gc);

#endif
