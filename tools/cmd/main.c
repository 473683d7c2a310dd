/* lull-cmd: diagnosing and tuning a running process from outside. */
#include "client.h"
#include "output.h"

#include "runtime/core/command_protocol.h"

#include <err.h>
#include <limits.h>
#include <lull.h>
#include <string.h>
#include <unistd.h>

enum { LINES_PER_HEADING = 40 };

static void print_usage(void)
{
    printf("usage: lull-cmd [PID COMMAND [ARGUMENT...]]\n"
           "Sends a command to a running process that uses lull.\n"
           "Without arguments, lists those processes.\n");
#define PRINT(name, function, least, most, arguments, meaning) printf(COMMAND_HELP_FORMAT, name, arguments, meaning);
    EACH_COMMAND(PRINT)
    printf("  -h, --help\n      --version\n"
           "VM.log takes the settings what=, output=, decorators= and\n"
           "output_options=, or one of the words disable and list.\n");
}

/* 0 unless the whole text is a number from 1 to INT_MAX. */
static int read_number(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    return *end || number < 1 || number > INT_MAX ? 0 : (int)number;
}

static void flush(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        err(1, "cannot write to standard output");
}

static answer ask_for_text(pid_t process, char *const *words, int file)
{
    answer got = client_ask(process, words, file);
    make_printable(got.text, got.length, true);
    return got;
}

static void watch(pid_t process, char **words)
{
    long lines = words[1] ? read_number(words[1]) : LONG_MAX;
    if (!lines || (words[1] && words[2]))
        errx(2, "GC.watch takes the number of lines to print, or nothing to go on until it is interrupted");
    client_prepare(process);
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (long line = 0; line < lines; line++, next.tv_sec++) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
        answer got = ask_for_text(process, (char *[]){words[0], NULL}, -1);
        bool has_heading = line == 0 || (line % LINES_PER_HEADING == 0 && isatty(STDOUT_FILENO));
        const char *figures = strchr(got.text, '\n');
        printf("%s", has_heading || !figures ? got.text : figures + 1);
        flush();
        free(got.text);
        struct timespec now; /* after a delay, the lines do not come all at once */
        clock_gettime(CLOCK_MONOTONIC, &now);
        next = now.tv_sec > next.tv_sec + 1 ? now : next;
    }
}

/* A dump can be as large as the heap, so the process writes that into the open file. */
static void write_file(pid_t process, char **words, bool is_dump)
{
    const char *path = words[1];
    if (!path || words[2])
        errx(2, "%s takes the name of a new file", words[0]);
    int file = output_begin(path);
    client_prepare(process);
    char *request[] = {words[0], NULL};
    answer got = is_dump ? ask_for_text(process, request, file) : client_ask(process, request, -1);
    for (ssize_t written = 0, part; !is_dump && (size_t)written < got.length; written += part)
        if ((part = write(file, got.text + written, got.length - (size_t)written)) < 0)
            err(1, "cannot write '%s'", path);
    output_finish(file, path);
    printf("Wrote %s%s%s", path, is_dump ? ": " : "\n", is_dump ? got.text : "");
    free(got.text);
}

static void run(pid_t process, char **words)
{
    bool is_dump = strcmp(*words, "GC.heap_dump") == 0;
    if (is_dump || strcmp(*words, "GC.heap_profile") == 0) {
        write_file(process, words, is_dump);
    } else if (strcmp(*words, "GC.watch") == 0) {
        watch(process, words);
    } else {
        client_prepare(process);
        answer got = ask_for_text(process, words, -1);
        printf("%s", got.text);
        free(got.text);
    }
}

int main(int count, char **words)
{
    if (count == 1 || (count == 2 && strcmp(words[1], "-l") == 0))
        targets_list();
    else if (strcmp(words[1], "--help") == 0 || strcmp(words[1], "-h") == 0 || strcmp(words[1], "help") == 0)
        print_usage();
    else if (strcmp(words[1], "--version") == 0)
        printf("lull-cmd " LULL_VERSION "\n");
    else if (read_number(words[1]))
        run(read_number(words[1]), count > 2 ? words + 2 : (char *[]){"help", NULL});
    else
        errx(2, "'%s' is no process ID: lull-cmd without arguments lists them, and --help says more", words[1]);
    flush();
    return 0;
}
