#include "support/log_file.h"

#include "support/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EARLIER_LOGS = 5, LONGEST_EXPANSION = 32 };

static bool expand(char path[PATH_MAX], const char *pattern, time_t start)
{
    char *end = path;
    for (; *pattern; pattern++) {
        if (end > path + PATH_MAX - LONGEST_EXPANSION) {
            errno = ENAMETOOLONG;
            return false;
        }
        if (pattern[0] == '%' && pattern[1] == 'p') {
            end += sprintf(end, "%d", getpid());
            pattern++;
        } else if (pattern[0] == '%' && pattern[1] == 't') {
            struct tm parts = {0};
            localtime_r(&start, &parts);
            end += strftime(end, LONGEST_EXPANSION, "%Y-%m-%d_%H-%M-%S", &parts);
            pattern++;
        } else {
            *end++ = *pattern;
        }
    }
    *end = '\0';
    return true;
}

/* Renames a regular file to the first free one of path.0 to path.4, or else over the oldest. If that fails, the new
 * lines follow the old ones. */
static void move_aside(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return;
    char aside[PATH_MAX + 2];
    char *digit = aside + sprintf(aside, "%s.0", path) - 1;
    int chosen = -1;
    time_t oldest = 0;
    for (int number = 0; number < EARLIER_LOGS; number++) {
        *digit = (char)('0' + number);
        if (lstat(aside, &status) != 0) {
            chosen = number;
            break;
        }
        if (S_ISREG(status.st_mode) && (chosen < 0 || status.st_mtime < oldest)) {
            chosen = number;
            oldest = status.st_mtime;
        }
    }
    *digit = (char)('0' + chosen);
    if (chosen >= 0)
        rename(path, aside);
}

int log_file_open(const char *pattern, time_t start)
{
    char path[PATH_MAX];
    int descriptor = -1;
    if (expand(path, pattern, start)) {
        move_aside(path);
        /* Without O_NONBLOCK, opening a FIFO would wait for a reader. */
        descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    }
    if (descriptor < 0 && errno == ENXIO)
        error_set("Could not open the log file '%.300s': nothing reads it. Start the reader first.", pattern);
    else if (descriptor < 0)
        error_set("Could not open the log file '%.300s' (%m): give -Xlog a path that can be written.", pattern);
    return descriptor;
}
