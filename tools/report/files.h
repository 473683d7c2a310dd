/* The files that lull-report reads and writes. A failure ends the program with a message. */
#ifndef LULL_REPORT_FILES_H
#define LULL_REPORT_FILES_H

#include "run.h"

#include <sys/stat.h>

typedef struct input {
    char *path;
    struct stat status;
} input;

typedef struct inputs {
    input *items;
    size_t count;
} inputs;

/* Reads each path ("-" is standard input) and the files that rotation made of it, each only once. */
inputs files_read(gc_log *log, char **paths, size_t count);
void files_free(inputs *files);

/* gc.html for logs/gc.log.3. The caller frees it. */
char *files_page_name(const char *log_path);
/* Never replaces an input. Unless the user chose the path, it replaces only an earlier page. */
void files_write_page(const char *path, bool is_chosen, const inputs *files, const run *run);

#endif
