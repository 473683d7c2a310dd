/* The events of some log files, sorted into the runs of a program.
 *
 * A file is cut into pieces wherever a program started. Rotation gives files numbers in no fixed order, and copying
 * loses their dates, so pieces are joined by their contents: a piece that lacks its start continues the one whose
 * pauses end closest before its own. */
#ifndef LULL_REPORT_LOG_H
#define LULL_REPORT_LOG_H

#include "line.h"

#include <stdio.h>

enum { MOST_EVENTS = 30000000, MOST_FOREIGN_MEGABYTES = 256 };

typedef struct log_file {
    const char *path;
    bool is_rotated; /* its name ends in a number */
    double modified;
    bool is_cut_off; /* it ends within a line */
} log_file;

/* A place in a run. */
typedef struct moment {
    uint64_t id;
    double time, wall;
} moment;

typedef struct piece piece;
struct piece {
    log_file file;
    size_t begin, end; /* in the log's events */
    bool opens_file, closes_file, has_start, has_pauses;
    moment first, last; /* among its young, mixed and full pauses, whose numbers only rise */
    piece *earlier, *later;
};

typedef struct gc_log {
    event *events;
    piece *pieces;
    size_t event_count, piece_count;
    void *names;
    const char *unsupported; /* the collector, after LOG_UNSUPPORTED */
} gc_log;

typedef enum log_outcome {
    LOG_READ,
    LOG_EMPTY,
    LOG_FOREIGN,
    LOG_UNSUPPORTED,
    LOG_COMPRESSED,
    LOG_IS_PAGE,
    LOG_TOO_LONG,
    LOG_UNREADABLE /* see errno */
} log_outcome;

/* How every page of lull-report begins. */
#define PAGE_SIGNATURE "<!DOCTYPE html><!-- lull-report -->"

/* The file's path must outlive the log. Equal names of events are the same pointer, and are safe for a terminal. */
log_outcome log_read(gc_log *log, FILE *stream, log_file file);
/* Call once, after reading. Returns the first piece of each run, the latest run first, in an array to free. */
piece **log_runs(gc_log *log, size_t *count);
void log_free(gc_log *log);

#endif
