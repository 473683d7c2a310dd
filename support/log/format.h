/* The names in the log, and the decorations that open each line. */
#pragma once

#include "support/log/settings.h"

#include <stddef.h>

/* In the order in which a line has them. */
typedef enum log_decorator {
    LOG_WITH_TIME,
    LOG_WITH_UTC_TIME,
    LOG_WITH_UPTIME,
    LOG_WITH_TIME_MILLIS,
    LOG_WITH_UPTIME_MILLIS,
    LOG_WITH_TIME_NANOS,
    LOG_WITH_UPTIME_NANOS,
    LOG_WITH_HOSTNAME,
    LOG_WITH_PID,
    LOG_WITH_TID,
    LOG_WITH_LEVEL,
    LOG_WITH_TAGS,
    LOG_DECORATORS
} log_decorator;

enum {
    LOG_MESSAGE_BYTES = 1024,
    LOG_DECORATION_BYTES = 72,
    LOG_LINE_BYTES = LOG_DECORATORS * (LOG_DECORATION_BYTES + 2) + LOG_MESSAGE_BYTES + 2
};

extern const char *const log_level_names[LOG_TRACE + 1];
extern const char *const log_tag_set_names[LOG_TAG_SETS];

typedef struct log_decorations {
    char text[LOG_DECORATORS][LOG_DECORATION_BYTES];
} log_decorations;

/* The widest that each decoration has been on one output. */
typedef struct log_widths {
    uint8_t of[LOG_DECORATORS];
} log_widths;

/* Fills in the decorations that have a bit in `decorators`, and empties the rest. Uptime counts from `start`, and the
 * clocks show the moment `when`, which is not in the future. */
void log_decorate(log_decorations *result, unsigned decorators, uint64_t start, uint64_t when, log_tags tags,
                  log_level level);
/* The same, but with the clocks, host, process and thread of a line that has these decorators and ends in a newline. */
void log_decorate_like(log_decorations *result, unsigned decorators, const char *line, log_tags tags, log_level level);

/* Builds a line, with its newline and no terminator, and returns its length. */
size_t log_compose(char line[LOG_LINE_BYTES], const log_decorations *decorations, unsigned decorators,
                   log_widths *widths, const char *message);
