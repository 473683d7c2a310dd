#include "tests/harness/output.h"

#include <check.h>
#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void capture(int descriptor)
{
    int file = memfd_create("captured", MFD_CLOEXEC);
    ck_assert_int_eq(fcntl(file, F_SETFL, O_APPEND), 0);
    ck_assert_int_eq(dup2(file, descriptor), descriptor);
    close(file);
}

const char *captured(int descriptor)
{
    static char *texts[STDERR_FILENO + 1];
    struct stat status;
    ck_assert_int_eq(fstat(descriptor, &status), 0);
    free(texts[descriptor]);
    texts[descriptor] = calloc((size_t)status.st_size + 1, 1);
    ck_assert_int_eq(pread(descriptor, texts[descriptor], (size_t)status.st_size, 0), status.st_size);
    return texts[descriptor];
}

typedef struct matches {
    size_t count;
    const char *end;       /* of the last one */
    double largest_number; /* in the first group */
} matches;

static matches search(const char *text, const char *pattern, size_t limit)
{
    regex_t expression;
    ck_assert_msg(regcomp(&expression, pattern, REG_EXTENDED | REG_NEWLINE) == 0, "bad pattern: %s", pattern);
    matches found = {0};
    regmatch_t groups[2];
    while (found.count < limit && regexec(&expression, text, 2, groups, 0) == 0) {
        double number = groups[1].rm_so < 0 ? 0 : strtod(text + groups[1].rm_so, NULL);
        if (number > found.largest_number)
            found.largest_number = number;
        found.count++;
        text += groups[0].rm_eo;
        found.end = text;
    }
    regfree(&expression);
    return found;
}

static matches require(const char *text, const char *pattern, size_t limit)
{
    matches found = search(text, pattern, limit);
    ck_assert_msg(found.count > 0, "nothing matches \"%s\" in:\n%.1500s", pattern, text);
    return found;
}

const char *after_match(const char *text, const char *pattern)
{
    return search(text, pattern, 1).end;
}

size_t count_matches(const char *text, const char *pattern)
{
    return search(text, pattern, SIZE_MAX).count;
}

double first_number(const char *text, const char *pattern)
{
    return require(text, pattern, 1).largest_number;
}

double largest_number(const char *text, const char *pattern)
{
    return require(text, pattern, SIZE_MAX).largest_number;
}

void expect_patterns(const char *text, const char *const *patterns)
{
    for (; *patterns; patterns++)
        text = require(text, *patterns, 1).end;
}

void expect_no_text(const char *text, const char *pattern)
{
    ck_assert_msg(!after_match(text, pattern), "\"%s\" matches in:\n%.1500s", pattern, text);
}

int run_child(void (*body)(int), int argument)
{
    capture(STDERR_FILENO);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        body(argument);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

void expect_abort(void (*body)(int), int argument, const char *pattern)
{
    int status = run_child(body, argument);
    const char *errors = captured(STDERR_FILENO);
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "no abort, but status %#x and:\n%.1500s", status,
                  errors);
    expect_text(errors, pattern);
}
