#include "support/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static __thread char last_error[ERROR_BYTES];

bool error_set(const char *format, ...)
{
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    return false;
}

const char *error_last(void)
{
    return last_error;
}

static void print_line(const char *prefix, const char *format, va_list arguments)
{
    int saved_errno = errno;
    char line[ERROR_BYTES + 64];
    size_t length = (size_t)snprintf(line, sizeof line, "lull: %s: ", prefix);
    (void)vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    length = strlen(line);
    /* Users' names stay text: none can end the line or drive a terminal. */
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ' || line[i] == 0x7F)
            line[i] = '?';
    line[length++] = '\n';
    syscall(SYS_write, STDERR_FILENO, line, length); /* write() would be a cancellation point */
    errno = saved_errno;
}

void error_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("warning", format, arguments);
    va_end(arguments);
}

void error_fatal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("fatal", format, arguments);
    va_end(arguments);
    abort();
}
