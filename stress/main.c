/* lull-stress: runs harnesses that press the collector and compare the heap with a model. */
#include "arguments.h"
#include "report.h"

#include <err.h>
#include <signal.h>
#include <sys/param.h>

static result results[COLLECTOR_COUNT * HARNESS_COUNT];
static size_t result_count;

static void run_harnesses(const arguments *asked, trial plan)
{
    for (size_t i = 0; i < asked->harness_count; i++) {
        plan.harness = asked->harnesses[i];
        plan.threads = MIN(MOST_THREADS, MAX(asked->common.threads, plan.harness->threads_per_core * plan.cores));
        result *outcome = &results[result_count++];
        *outcome = supervise(&plan);
        if (outcome->verdict == VERDICT_NOT_STARTED)
            errx(EXIT_USAGE, "lull did not start: %s", outcome->reason);
        if (outcome->verdict == VERDICT_FAIL && !asked->json)
            report_failure(outcome);
        else if (asked->timeline && !asked->json)
            report_timeline(outcome);
    }
}

static void sweep_collectors(const arguments *asked)
{
    for (size_t i = 0; i < COLLECTOR_COUNT; i++) {
        trial plan = asked->common;
        char *options = NULL; /* the results keep it */
        if (asprintf(&options, "%s%s%s", collectors[i].options, *plan.options ? " " : "", plan.options) < 0)
            err(EXIT_FAILURE, "no memory for the options");
        plan.collector = &collectors[i];
        plan.options = options;
        run_harnesses(asked, plan);
    }
}

int main(int count, char **words)
{
    arguments asked = arguments_parse(count, words);
    signal(SIGCHLD, SIG_DFL); /* an inherited SIG_IGN would discard the children's exit statuses */
    if (asked.all_collectors)
        sweep_collectors(&asked);
    else
        run_harnesses(&asked, asked.common);

    if (asked.json)
        report_json(results, result_count);
    else
        report_table(results, result_count);
    if (fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot write the report");
    return count_verdicts(results, result_count, VERDICT_FAIL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
