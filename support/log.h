/* HotSpot's unified log, for the tag sets that lull writes. */
#ifndef LULL_SUPPORT_LOG_H
#define LULL_SUPPORT_LOG_H

#include <stdbool.h>

typedef enum log_level { LOG_OFF, LOG_ERROR, LOG_WARNING, LOG_INFO, LOG_DEBUG, LOG_TRACE } log_level;

typedef enum log_tags {
    LOG_GC,
    LOG_GC_INIT,
    LOG_GC_START,
    LOG_GC_TASK,
    LOG_GC_AGE,
    LOG_GC_HEAP,
    LOG_GC_PHASES,
    LOG_GC_CPU,
    LOG_GC_MARKING,
    LOG_GC_PROMOTION,
    LOG_GC_LULL,      /* gc,lull: predictions, stalls */
    LOG_GC_LULL_ERGO, /* gc,lull,ergo: sizing decisions */
    LOG_GC_LULL_NUMA, /* gc,lull,numa */
    LOG_SAFEPOINT,
    LOG_TAG_SETS
} log_tags;

/* Plain data: what the -Xlog options asked for. */
typedef struct log_settings {
    int to_be_defined;
} log_settings;

/* Opens the outputs, replacing any earlier ones. On failure sets the last error and keeps the earlier ones. */
bool log_open(const log_settings *settings);
/* Writes what is pending and closes the outputs. */
void log_close(void);

bool log_enabled(log_tags tags, log_level level);
/* One line, if enabled. Never waits for the output, keeps errno, and is no cancellation point. Not for use in a pause.
 */
void log_line(log_tags tags, log_level level, const char *format, ...) __attribute__((format(printf, 3, 4)));

#endif
