/* One output's bounded buffer, and the thread that empties it. */
#pragma once

#include "support/log/settings.h"

#include <stddef.h>
#include <time.h>

enum { LOG_BUFFER_BYTES = 1 << 20 };

typedef struct log_writer log_writer;

/* Opens the output. Uptime counts from `start`, and `date` is for %t. On failure sets the last error. */
log_writer *log_writer_new(const log_output_settings *settings, uint64_t start, time_t date);
/* Takes over the rotation, and the decorators for the line that reports dropped ones. */
void log_writer_adjust(log_writer *writer, const log_output_settings *settings);
/* Writes what is pending, but waits for a pipe, socket or terminal only until `deadline`. */
void log_writer_free(log_writer *writer, uint64_t deadline);

/* Queues a whole line, or counts it as dropped. One thread at a time. log_writers_wake must follow. */
void log_writer_put(log_writer *writer, const char *line, size_t length);
/* By all outputs, since the process started. */
uint64_t log_lines_dropped(void);
void log_writers_wake(void);

/* In the child of a fork: forgets the parent's lines and thread. The next line starts another thread. */
void log_writer_after_fork(log_writer *writer);
