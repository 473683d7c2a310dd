/* One output's bounded buffer, and the thread that empties it. */
#ifndef LULL_SUPPORT_LOG_WRITER_H
#define LULL_SUPPORT_LOG_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LOG_BUFFER_BYTES = 1 << 20 };

typedef struct log_writer log_writer;

/* The descriptor stays the caller's. Uptime counts from `start`. On failure sets the last error. */
log_writer *log_writer_new(int descriptor, uint64_t start);
/* Writes what is pending, but waits for a pipe, socket or terminal only until `deadline`. */
void log_writer_free(log_writer *writer, uint64_t deadline);

/* Queues a whole line, or counts it as dropped; `decorators` are for the line that reports the count.
 * One thread at a time. log_writers_wake must follow. */
void log_writer_put(log_writer *writer, const char *line, size_t length, unsigned decorators);
void log_writers_wake(void);

/* In the child of a fork: forgets the parent's lines and thread. The next line starts another thread. */
void log_writer_after_fork(log_writer *writer);

#endif
