/* Failures: the thread's last error, warnings and fatal errors. None of these changes errno. */
#pragma once

#include <stdbool.h>

enum { ERROR_BYTES = 512 };

/* Records the sentence for lull_last_error. Returns false, for the caller to pass on. */
bool error_set(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *error_last(void);

/* One line on standard error. They take no lock and do not allocate. */
void error_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void error_fatal(const char *format, ...) __attribute__((format(printf, 1, 2), cold));
