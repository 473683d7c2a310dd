
#include "support/os.h"
#include "support/side_stack.h"
#include "support/system_call.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WARNING_BYTES = 2048 }; /* one lists a whole file of options */

static __thread char last_error[ERROR_BYTES];
#ifdef LULL_ASSERTIONS
__thread unsigned thread_context;
#endif

typedef struct message {
    const char *prefix, *format;
    va_list arguments;
} message;

static void *record(void *context)
{
    message *text = context;
    KEEP_ERRNO;
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    (void)vsnprintf(last_error, sizeof last_error, text->format, text->arguments);
    return NULL;
}

bool error_set(const char *format, ...)
{
    message text = {.format = format};
    va_start(text.arguments, format);
    side_stack_call(record, &text);
    va_end(text.arguments);
    return false;
}

const char *error_last(void)
{
    return last_error;
}

/* Not inlined, which would put its buffer on the caller's stack. */
__attribute__((noinline)) static void *print_line(void *context)
{
    message *text = context;
    KEEP_ERRNO;
    char line[WARNING_BYTES];
    size_t length = (size_t)snprintf(line, sizeof line, "lull: %s: ", text->prefix);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    (void)vsnprintf(line + length, sizeof line - length - 1, text->format, text->arguments);
    length = strlen(line);
    /* Users' names stay text: none can end the line or drive a terminal. */
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ' || line[i] == 0x7F)
            line[i] = '?';
    line[length++] = '\n';
    SYSTEM_CALL(SYS_write, STDERR_FILENO, line, length);
    return NULL;
}

void error_warn(const char *format, ...)
{
    message text = {.prefix = "warning", .format = format};
    va_start(text.arguments, format);
    side_stack_call(print_line, &text);
    va_end(text.arguments);
}

void error_fatal(const char *format, ...)
{
    message text = {.prefix = "fatal", .format = format};
    va_start(text.arguments, format);
    side_stack_call(print_line, &text);
    va_end(text.arguments);
    abort();
}
