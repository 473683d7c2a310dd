/* Opening a log file. */
#ifndef LULL_SUPPORT_LOG_FILE_H
#define LULL_SUPPORT_LOG_FILE_H

#include <time.h>

/* Expands %p and %t (as `start`), and moves an earlier log aside. Returns -1 and sets the last error on failure. */
int log_file_open(const char *pattern, time_t start);

#endif
