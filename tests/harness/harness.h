/* What every test executable shares. Each tests/<folder>/<topic>_test.c defines test_suite. */
#ifndef LULL_TESTS_HARNESS_H
#define LULL_TESTS_HARNESS_H

#include <check.h>

Suite *test_suite(void);

/* Adds a case to the suite. Like every case that sets no timeout of its own, it gets a generous one. */
TCase *test_case(Suite *suite, const char *name);
/* The same, tagged `signal`: ThreadSanitizer delays signals, so its builds leave these out. */
TCase *test_signal_case(Suite *suite, const char *name);

#endif
