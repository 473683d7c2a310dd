#include "support/path.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_EXPANSION = 32 };

bool path_expand(char path[PATH_MAX], const char *folder, const char *pattern, time_t date)
{
    char *end = path;
    if (*folder && *pattern != '/') {
        end = mempcpy(end, folder, strnlen(folder, PATH_MAX - 2));
        *end++ = '/';
    }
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
            localtime_r(&date, &parts);
            end += strftime(end, LONGEST_EXPANSION, "%Y-%m-%d_%H-%M-%S", &parts);
            pattern++;
        } else {
            *end++ = *pattern;
        }
    }
    *end = '\0';
    return true;
}
