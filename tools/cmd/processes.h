/* Finding the processes that use lull, from /proc alone. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct target {
    pid_t process, thread; /* the thread is the one that takes commands */
    uid_t user;            /* effective */
    bool is_stopped;
} target;

/* False if the process has no such thread now. */
bool target_find(target *found, pid_t process);
/* Prints the ID and the command line of each process that has one. */
void targets_list(void);
/* Turns control characters into '?', except newlines if the text may have lines. */
void make_printable(char *text, size_t length, bool has_lines);
