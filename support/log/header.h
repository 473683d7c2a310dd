/* The lines that open a run, which every later file of its log repeats. */
#pragma once

#include "support/log/settings.h"

/* What tells a repeated header from a restart. GCViewer passes over a `gc` line only if it has the word Using. */
#define LOG_CONTINUES "Using this file to continue the log"

typedef struct log_header_line {
    log_tags tags;
    char message[96];
} log_header_line;

/* One thread at a time. The line is at level info. */
void log_header_add(log_tags tags, const char *message);
/* Null past the last line. Any thread may ask. */
const log_header_line *log_header_at(unsigned index);
/* Only while there is no writer. */
void log_header_clear(void);
