#include "tests/harness/registry.h"

#include <stdlib.h>

enum { MOST_TESTS = 256 };

static struct registration {
    const TTest *test;
    int first, end;
    bool needs_signal;
} registrations[MOST_TESTS];
static size_t count;

void register_test(const TTest *test, int first, int end, bool needs_signal)
{
    if (count == MOST_TESTS)
        abort();
    registrations[count++] = (struct registration){test, first, end, needs_signal};
}

Suite *registered_suite(const char *name)
{
    Suite *suite = suite_create(name);
    for (const struct registration *each = registrations; each < registrations + count; each++) {
        TCase *tests = (each->needs_signal ? test_signal_case : test_case)(suite, each->test->name);
        tcase_add_loop_test(tests, each->test, each->first, each->end);
    }
    return suite;
}
