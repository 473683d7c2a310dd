/* Where an output's bytes go: opening a file, and rotating it. */
#pragma once

#include "support/descriptor.h"
#include "support/log/settings.h"

#include <limits.h>
#include <sys/types.h>
#include <time.h>

typedef struct log_file {
    int standard; /* the host's descriptor, or 0 for a file */
    descriptor own;
    bool has_warned_of_rotation, has_warned_of_loss;
    pid_t process; /* that `path` was made for */
    time_t date;
    char pattern[LOG_PATH_BYTES];
    char folder[PATH_MAX], path[PATH_MAX]; /* absolute, so that the host may change its directory */
    uint64_t next_number;                  /* where the search for a numbered name starts */
    uint64_t excused_bytes;                /* its size when a rotation last failed */
} log_file;

/* `date` is for %t. On failure sets the last error. */
bool log_file_open(log_file *file, const log_output_settings *settings, time_t date);
void log_file_close(log_file *file);

/* Where to write just now, or -1. Opens the file again if the host has closed it, and warns once if it cannot. */
int log_file_descriptor(log_file *file);
/* Begins a new file if this one is full. If that fails, it warns once and the lines go on in this one. */
void log_file_make_room(log_file *file, log_rotation rotation);
/* In the child of a fork, moves on to its own file if the path has %p. */
void log_file_follow_process(log_file *file, log_rotation rotation);
