/* Runs the executable's suite, each test in a process of its own. Check's variables (CK_RUN_CASE...) apply. */
#include "tests/harness/harness.h"

#include <stdio.h>
#include <stdlib.h>

TCase *test_case(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    suite_add_tcase(suite, tests);
    return tests;
}

TCase *test_signal_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_set_tags(tests, "signal");
    return tests;
}

int main(void)
{
    /* A timeout only ends a test that hangs, so it is far above what a loaded machine needs. */
    setenv("CK_DEFAULT_TIMEOUT", "180", 0);
    /* Tests choose their own options. */
    unsetenv("LULL_OPTIONS");

    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int ran = srunner_ntests_run(runner);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    if (ran == 0)
        fputs("No test ran.\n", stderr);
    return ran > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
