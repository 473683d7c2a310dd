#include "tests/harness/registry.h"

#include <stdio.h>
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
        /* Its name is a tag too, so that CK_EXCLUDE_TAGS can leave out one test. */
        char tags[256];
        snprintf(tags, sizeof tags, "%s %s", each->test->name, each->needs_signal ? "signal" : "");
        TCase *tests = test_case(suite, each->test->name);
        tcase_set_tags(tests, tags);
        tcase_add_loop_test(tests, each->test, each->first, each->end);
    }
    return suite;
}
