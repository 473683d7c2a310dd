#include "arguments.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MOST_SECONDS 1e7

static const harness *const known[HARNESS_COUNT] = {
    &graph_harness,  &forest_harness,     &lock_free_harness, &cache_harness,      &sizes_harness,   &threads_harness,
    &roots_harness,  &exhaustion_harness, &backlog_harness,   &weak_harness,       &buffers_harness, &fork_harness,
    &fibers_harness, &pins_harness,       &plain_harness,     &plain_large_harness};

static const char usage[] = "usage: lull-stress list\n"
                            "       lull-stress all|NAME... [OPTION...]\n"
                            "\n"
                            "  --threads N        threads in each harness (default: one per core)\n"
                            "  --seconds S        how long each harness runs (default: 5)\n"
                            "  --extend S         run an unproven harness up to S seconds more\n"
                            "  --seed N           seed for the random choices (default: a new one)\n"
                            "  --all-collectors   run each harness under every collector\n"
                            "  --hang-seconds S   how long without progress is a hang (default: 30)\n"
                            "  --timeline         show resident memory and metadata over each run\n"
                            "  --json             report in JSON\n"
                            "  --version\n"
                            "\n"
                            "LULL_OPTIONS chooses the collector, the pause target and the heap.\n"
                            "Exit status: 1 if a harness failed, 2 for a bad argument, else 0.\n";

__attribute__((noreturn, format(printf, 1, 2))) static void refuse(const char *format, ...)
{
    va_list details;
    va_start(details, format);
    vwarnx(format, details);
    va_end(details);
    fputs(usage, stderr);
    exit(EXIT_USAGE);
}

static uint64_t parse_whole(const char *option, uint64_t least, uint64_t most)
{
    char *end = NULL;
    errno = 0;
    uint64_t value = strtoull(optarg, &end, 10);
    if (!isdigit((unsigned char)*optarg) || *end || errno || value < least || value > most)
        refuse("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least, most, optarg);
    return value;
}

static double parse_seconds(const char *option)
{
    char *end = NULL;
    double value = strtod(optarg, &end);
    if (*end || !(value > 0 && value <= MOST_SECONDS))
        refuse("%s takes a number above 0 and up to %.0f, not '%s'", option, MOST_SECONDS, optarg);
    return value;
}

static unsigned count_cores(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    return (unsigned)MIN(cores, MOST_THREADS);
}

static void parse_options(arguments *parsed, int count, char **words)
{
    static const struct option options[] = {{"threads", required_argument, NULL, 't'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"extend", required_argument, NULL, 'e'},
                                            {"seed", required_argument, NULL, 'r'},
                                            {"hang-seconds", required_argument, NULL, 'w'},
                                            {"all-collectors", no_argument, NULL, 'a'},
                                            {"timeline", no_argument, NULL, 'l'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"version", no_argument, NULL, 'v'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(count, words, "", options, NULL)) != -1;) {
        switch (option) {
        case 't':
            parsed->common.threads = (unsigned)parse_whole("--threads", 1, MOST_THREADS);
            break;
        case 's':
            parsed->common.seconds = parse_seconds("--seconds");
            break;
        case 'e':
            parsed->common.extend_seconds = parse_seconds("--extend");
            break;
        case 'r':
            parsed->common.seed = parse_whole("--seed", 0, UINT64_MAX);
            break;
        case 'w':
            parsed->common.hang_seconds = parse_seconds("--hang-seconds");
            break;
        case 'a':
            parsed->all_collectors = true;
            break;
        case 'l':
            parsed->timeline = true;
            break;
        case 'j':
            parsed->json = true;
            break;
        case 'v':
            puts("lull-stress " LULL_VERSION);
            exit(EXIT_SUCCESS);
        default: /* getopt_long has named a bad option */
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
        }
    }
}

static void choose_harnesses(arguments *parsed, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < HARNESS_COUNT; i++) {
        if (strcmp(name, "all") != 0 && strcmp(name, known[i]->name) != 0)
            continue;
        found = true;
        for (size_t earlier = 0; earlier < parsed->harness_count; earlier++)
            if (parsed->harnesses[earlier] == known[i])
                refuse("the harness '%s' is named twice", known[i]->name);
        parsed->harnesses[parsed->harness_count++] = known[i];
    }
    if (!found)
        refuse("no harness is called '%s'; 'lull-stress list' names them", name);
}

arguments arguments_parse(int count, char **words)
{
    if (count == 2 && strcmp(words[1], "list") == 0) {
        for (size_t i = 0; i < HARNESS_COUNT; i++)
            printf("%-11s %s\n", known[i]->name, known[i]->purpose);
        exit(EXIT_SUCCESS);
    }
    const char *options = getenv("LULL_OPTIONS");
    unsigned cores = count_cores();
    arguments parsed = {.common = {.options = options ? options : "",
                                   .threads = cores,
                                   .cores = cores,
                                   .seconds = 5,
                                   .hang_seconds = 30,
                                   .seed = scramble((uint64_t)(seconds_now() * 1e6)) % 1000000}};
    parse_options(&parsed, count, words);
    if (optind == count)
        refuse("name a harness, or 'all'");
    for (int i = optind; i < count; i++)
        choose_harnesses(&parsed, words[i]);

    const collector *chosen = collector_chosen_by(parsed.common.options);
    if (chosen && parsed.all_collectors)
        refuse("LULL_OPTIONS chooses %s, which contradicts --all-collectors", chosen->name);
    parsed.common.collector = chosen ? chosen : collectors;
    return parsed;
}
