/* The levels, tag sets and outputs of the log, as plain data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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

enum { LOG_OUTPUTS = 8, LOG_PATH_BYTES = 1024 };
enum { LOG_USUAL_FILES = 5, LOG_MOST_FILES = 1000, LOG_USUAL_FILE_BYTES = 20 << 20 };

typedef struct log_rotation {
    uint64_t files; /* earlier ones to keep; 0 is no rotation */
    uint64_t bytes; /* at which to begin a new one; 0 is only at the start */
} log_rotation;

typedef enum log_destination { LOG_TO_STDOUT, LOG_TO_STDERR, LOG_TO_FILE } log_destination;

typedef struct log_output_settings {
    log_destination destination;
    char path[LOG_PATH_BYTES]; /* as given, with %p and %t */
    unsigned decorators;       /* a bit for each log_decorator */
    log_rotation rotation;
    uint8_t levels[LOG_TAG_SETS];
} log_output_settings;

/* Plain data: what the -Xlog options asked for. All zero is no log. */
typedef struct log_settings {
    unsigned count;
    log_output_settings outputs[LOG_OUTPUTS];
} log_settings;
