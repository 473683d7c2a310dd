/* The paths of the files that lull writes. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <time.h>

/* Replaces %p with the process ID and %t with `date`, and puts `folder`, unless it is empty, before a relative
 * pattern. On failure sets errno. */
bool path_expand(char path[PATH_MAX], const char *folder, const char *pattern, time_t date);
