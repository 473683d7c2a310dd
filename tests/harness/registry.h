/* Tests that add themselves to their executable's suite. Each is a case of its own, which CK_RUN_CASE can name. */
#ifndef LULL_TESTS_REGISTRY_H
#define LULL_TESTS_REGISTRY_H

#include "tests/harness/harness.h"

#include <stdbool.h>

/* A loop test, whose index `_i` runs from `first` to just before `end`. */
#define REGISTERED_TEST(name, first, end, needs_signal)            \
    static const TTest *name;                                      \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_test(name, first, end, needs_signal);             \
    }                                                              \
    START_TEST(name)

#define TEST_EACH(name, count) REGISTERED_TEST(name, 0, count, false)
#define TEST_ONCE(name) TEST_EACH(name, 1)

void register_test(const TTest *test, int first, int end, bool needs_signal);
Suite *registered_suite(const char *name);

#endif
