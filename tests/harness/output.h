/* Capturing what lull prints, and searching it. Patterns are POSIX extended expressions that match within a line. */
#ifndef LULL_TESTS_OUTPUT_H
#define LULL_TESTS_OUTPUT_H

#include <stddef.h>

/* Diverts standard output or standard error, and forgets what was captured before. */
void capture(int descriptor);
/* What has been written since. Valid until the next call for the same descriptor. */
const char *captured(int descriptor);

/* The text after the first match, or NULL. */
const char *after_match(const char *text, const char *pattern);
size_t count_matches(const char *text, const char *pattern);
/* The number that the pattern's first group matches. The pattern must match. */
double first_number(const char *text, const char *pattern);
double largest_number(const char *text, const char *pattern);

/* Fails unless the patterns match one after another. */
#define expect_text(text, ...) expect_patterns(text, (const char *const[]){__VA_ARGS__, NULL})
void expect_patterns(const char *text, const char *const *patterns);
void expect_no_text(const char *text, const char *pattern);

/* Runs `body` in a child process with standard error captured, and returns its wait status. */
int run_child(void (*body)(int), int argument);
/* Fails unless the child aborts with a message that matches. */
void expect_abort(void (*body)(int), int argument, const char *pattern);

#endif
