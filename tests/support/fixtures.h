/* What the suites for options and the log share. */
#ifndef LULL_TESTS_SUPPORT_FIXTURES_H
#define LULL_TESTS_SUPPORT_FIXTURES_H

#include "support/error.h"
#include "support/options/options.h"
#include "support/os.h"
#include "tests/harness/harness.h"
#include "tests/harness/output.h"

#include <errno.h>
#include <ftw.h>
#include <locale.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define GIB (1024 * MIB)
#define ROWS(table) ((int)(sizeof(table) / sizeof *(table)))

static const machine_facts usual_machine = {.memory_bytes = 16 * GIB, .processors = 4, .nodes = 1};
static char scratch_folder[] = P_tmpdir "/lull-test-XXXXXX";

static inline options parse_on(machine_facts machine, const char *program, const char *environment)
{
    options result;
    ck_assert_msg(options_parse(&result, program, environment, &machine), "%s", error_last());
    return result;
}

static inline options parse(const char *program)
{
    return parse_on(usual_machine, program, NULL);
}

static inline void expect_refusal(const char *program, const char *environment, const char *pattern)
{
    options result;
    ck_assert_msg(!options_parse(&result, program, environment, &usual_machine), "accepted: %.200s", program);
    expect_text(error_last(), pattern);
}

static inline size_t count_warnings(void)
{
    return count_matches(captured(STDERR_FILENO), "^lull: warning: ");
}

static inline int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* A checked fixture: the test runs in an empty folder, with its output captured. */
static inline void enter_scratch(void)
{
    ck_assert_ptr_nonnull(mkdtemp(scratch_folder));
    ck_assert_int_eq(chdir(scratch_folder), 0);
    capture(STDOUT_FILENO);
    capture(STDERR_FILENO);
}

static inline void leave_scratch(void)
{
    ck_assert_int_eq(nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static inline TCase *scratch_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, enter_scratch, leave_scratch);
    return tests;
}

/* Turkish has a decimal comma, and an I whose lower case is not i. */
static inline void use_turkish_locale(void)
{
    char *command[] = {"localedef", "-i", "tr_TR", "-f", "ISO-8859-9", "./tr_TR", NULL};
    pid_t child;
    ck_assert_int_eq(posix_spawnp(&child, command[0], NULL, NULL, command, environ), 0);
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    setenv("LOCPATH", scratch_folder, 1);
    ck_assert_msg(setlocale(LC_ALL, "tr_TR"), "this test needs the package `locales`");
    unsetenv("LOCPATH");
    ck_assert_str_eq(localeconv()->decimal_point, ",");
}

#endif
