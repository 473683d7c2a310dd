/* HotSpot's unified log, for the tag sets that lull writes. */
#pragma once

#include "support/log/settings.h"

#include <stdatomic.h>

/* Opens the outputs, replacing any earlier ones; one that is in both stays open. On failure sets the last error and
 * keeps the earlier ones. Uptime counts from the first call, and afresh after log_close. */
bool log_open(const log_settings *settings);
/* Writes what is pending and closes the outputs. Normal exit does the same. */
void log_close(void);

/* Around a fork. The child forgets the parent's pending lines, and starts its writers when it first logs. */
void log_before_fork(void);
void log_after_fork_in_parent(void);
void log_after_fork_in_child(void);

/* The most detailed level that any output takes, for each tag set. */
extern _Atomic uint8_t log_levels[LOG_TAG_SETS] __attribute__((visibility("hidden")));

static inline bool log_enabled(log_tags tags, log_level level)
{
    /* relaxed: only a filter; log_line decides again under its lock. */
    return level <= atomic_load_explicit(&log_levels[tags], memory_order_relaxed);
}

/* One line, if enabled. Never waits for the output, keeps errno, and is no cancellation point.
 * Not for use in a pause. */
void log_line(log_tags tags, log_level level, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* The same, stamped with an earlier reading of os_now. */
void log_line_at(uint64_t when, log_tags tags, log_level level, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* A line at level info that describes the run, and that each later file repeats. One thread at a time. */
void log_header(log_tags tags, const char *format, ...) __attribute__((format(printf, 2, 3)));
