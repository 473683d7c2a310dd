/* What the calls of lull/operations.h share. */
#pragma once

#include "collectors/inspection/snapshot.h"
#include "runtime/core/visit.h"

/* On failure sets the last error. */
typedef bool operation(FILE *to, const void *argument);

/* Runs `work` so that no pause waits for it, and flushes `to`. `call` is the public name, for errors. Returns 0 or -1.
 */
int operation_write(const char *call, FILE *to, operation *work, const void *argument);

/* snapshot_take, for any thread. */
void *operation_snapshot(const char *purpose, snapshot_job *job, const void *question, size_t answer_bytes);
