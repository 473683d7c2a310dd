/* lull-demo: runs lull-kv under load for a few seconds, and shows its latency and lull's pauses. */
#include "load.h"

#include <err.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define DEFAULT_OPTIONS "-Xms96m -Xmx96m -XX:MaxGCPauseMillis=1"
#define MEBIBYTE 1048576.0

enum { DEFAULT_SECONDS = 5, MOST_SECONDS = 60, BAR_COLUMNS = 36, FIRST_BAR_MICROSECONDS = 125, BARS = 9 };

static double latency_at(const load *run, double quantile)
{
    return run->milliseconds[(size_t)(quantile * (double)(run->batches - 1))];
}

static void print_requests(const load *run)
{
    double requests = (double)run->batches * PIPELINE;
    printf("Requests  %.0f a second; all %.0f replies were correct\n", requests / run->seconds, requests);
    printf("Latency   p50 %.2f ms   p99 %.2f ms   p99.9 %.2f ms   max %.2f ms   (for a batch of %d)\n",
           latency_at(run, 0.5), latency_at(run, 0.99), latency_at(run, 0.999), latency_at(run, 1), PIPELINE);
}

static void print_collections(const char *info)
{
    printf("Heap      %.0f MiB allocated in a heap of %.0f MiB, and never freed by the server\n",
           info_figure(info, "allocated_bytes") / MEBIBYTE, info_figure(info, "max_bytes") / MEBIBYTE);
    printf("Collector %.0f young, %.0f mixed and %.0f full pauses; %.0f concurrent cycles\n",
           info_figure(info, "young_pauses"), info_figure(info, "mixed_pauses"), info_figure(info, "full_pauses"),
           info_figure(info, "concurrent_cycles"));
    printf("Pauses    p50 %.2f ms   p99 %.2f ms   max %.2f ms\n\n", info_figure(info, "pause_p50_ns") / 1e6,
           info_figure(info, "pause_p99_ns") / 1e6, info_figure(info, "longest_pause_ns") / 1e6);
}

/* One bar for each doubling of the length, up to the target and the longest pause. */
static void print_distribution(const char *info)
{
    double pauses = info_figure(info, "pauses");
    double target = info_figure(info, "pause_target_ns") / 1e6;
    double counted = 0;
    for (int bar = 0; bar < BARS && pauses > 0; bar++) {
        int microseconds = FIRST_BAR_MICROSECONDS << MIN(bar, BARS - 2);
        double limit = microseconds / 1e3;
        char name[32];
        snprintf(name, sizeof name, "pauses_within_%dus", microseconds);
        double count = (bar < BARS - 1 ? MIN(info_figure(info, name), pauses) : pauses) - counted;
        counted += count;

        printf("  %5s %6.3f ms %7.0f  ", bar < BARS - 1 ? "up to" : "over", limit, count);
        for (int column = 0; column < count / pauses * BAR_COLUMNS; column++)
            putchar('#');
        putchar('\n');
        if (bar < BARS - 1 && limit == target)
            puts("  ------ target ------------------------------------------------");
        if (counted == pauses && limit >= target)
            break;
    }
    if (target > 0 && pauses > 0)
        printf("\n%.1f%% of %.0f pauses met the target of %g ms.\n",
               100 * (1 - info_figure(info, "missed_pauses") / pauses), pauses, target);
}

static double seconds_argument(int count, char **words)
{
    char *end = "";
    double seconds = count == 3 ? strtod(words[2], &end) : DEFAULT_SECONDS;
    if (count < 2 || count > 3 || words[1][0] == '-' || *end || !(seconds > 0 && seconds <= MOST_SECONDS)) {
        fprintf(stderr, "usage: lull-demo PATH-TO-lull-kv [SECONDS, up to %d]\nLULL_OPTIONS adds to '%s'.\n",
                MOST_SECONDS, DEFAULT_OPTIONS);
        exit(2);
    }
    return seconds;
}

int main(int count, char **words)
{
    double seconds = seconds_argument(count, words);
    const char *extra = getenv("LULL_OPTIONS");
    char *options = NULL;
    if (asprintf(&options, "%s%s%s", DEFAULT_OPTIONS, extra ? " " : "", extra ? extra : "") < 0)
        err(1, "no memory for the options");
    /* The server and its clients get half of the cores each. */
    unsigned clients = (unsigned)MAX(1, MIN(sysconf(_SC_NPROCESSORS_ONLN) / 2, MOST_CLIENTS));

    server running = server_start(words[1], options, clients);
    printf("lull-kv runs on 127.0.0.1:%u with %s\n", running.port, options);
    printf("Loading it for %g s from %u connection%s: SET and GET of %d keys with %d-byte values\n\n", seconds, clients,
           clients == 1 ? "" : "s", KEYS, VALUE_BYTES);
    fflush(stdout);
    load run = load_run(&running, clients, seconds);
    char info[INFO_BYTES];
    fetch_info(&running, info);
    server_stop(&running);

    print_requests(&run);
    print_collections(info);
    print_distribution(info);
    free(run.milliseconds);
    free(options);
    return 0;
}
