/* The text of a file of options. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct option_file {
    const struct option_file *includer;
    const char *path;
    dev_t device;
    ino_t inode;
    char *text; /* UTF-8 */
} option_file;

/* `includer` is the file that names this one, if any. On failure sets the last error, and there is nothing to free. */
bool option_file_load(option_file *file, const char *path, const option_file *includer);
void option_file_free(option_file *file);
