/* lull-report: a summary and an HTML page from a GC log. */
#include "files.h"
#include "page.h"
#include "summary.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <lull.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

static const char usage[] = "usage: lull-report [OPTION...] LOG...\n"
                            "Prints a summary of a log written with -Xlog:gc*, and writes it with\n"
                            "charts as one HTML page. The rotated files LOG.0, LOG.1... are read\n"
                            "too. A LOG of - is standard input.\n"
                            "  -o, --output PAGE  default: gc.html for gc.log, in the current\n"
                            "                     folder; - prints the page and no summary\n"
                            "      --target MS    the pause target; default: the log's own\n"
                            "      --run N        which run, if the program was restarted;\n"
                            "                     default: 1, the latest\n"
                            "      --version\n";

typedef struct settings {
    const char *output;
    double target;
    size_t run;
} settings;

static double read_target(const char *text)
{
    char *unit;
    double target = strtod(text, &unit);
    unit += strspn(unit, " ");
    double scale = !*unit || !strcasecmp(unit, "ms") ? 1
                   : !strcasecmp(unit, "s")          ? 1e3
                   : !strcasecmp(unit, "us")         ? 1e-3
                                                     : 0;
    target *= scale;
    if (!(target >= 0.001 && target <= 3600000))
        errx(2, "--target takes milliseconds from 0.001 to 3600000, such as 0.5 or 10ms, not '%s'", text);
    return target;
}

static size_t read_run(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1)
        errx(2, "--run takes a whole number from 1, the latest run, not '%s'", text);
    return (size_t)number;
}

static settings read_arguments(int count, char **words)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"target", required_argument, NULL, 't'},
        {"run", required_argument, NULL, 'r'},    {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},         {0}};
    settings chosen = {.run = 1};
    for (int option; (option = getopt_long(count, words, "o:h", options, NULL)) != -1;) {
        if (option == 'o') {
            chosen.output = optarg;
        } else if (option == 't') {
            chosen.target = read_target(optarg);
        } else if (option == 'r') {
            chosen.run = read_run(optarg);
        } else {
            fputs(option == 'v' ? "lull-report " LULL_VERSION "\n" : usage, option == '?' ? stderr : stdout);
            exit(option == '?' ? 2 : 0);
        }
    }
    if (optind == count) {
        fputs(usage, stderr);
        exit(2);
    }
    return chosen;
}

static void report(const run *run, const char *output, const char *log_path, const inputs *files)
{
    if (output && strcmp(output, "-") == 0)
        return page_write(stdout, run);
    char *name = files_page_name(log_path);
    /* The summary is of use even if the page cannot be written, and the page even if a pager quits early. */
    signal(SIGPIPE, SIG_IGN);
    summary_write(stdout, run);
    fflush(stdout);
    files_write_page(output ? output : name, output, files, run);
    printf("\nWrote %s\n", output ? output : name);
    free(name);
}

int main(int count, char **words)
{
    settings chosen = read_arguments(count, words);
    gc_log log = {0};
    inputs files = files_read(&log, words + optind, (size_t)(count - optind));
    size_t run_count;
    piece **runs = log_runs(&log, &run_count);
    if (chosen.run > run_count)
        errx(1, "there is no run %zu: the log holds %zu", chosen.run, run_count);
    run run = run_analyse(&log, runs[chosen.run - 1], chosen.target);
    run.number = chosen.run;
    run.run_count = run_count;
    report(&run, chosen.output, words[optind], &files);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        err(1, "cannot write to standard output");
    run_free(&run);
    free(runs);
    files_free(&files);
    log_free(&log);
    return 0;
}
