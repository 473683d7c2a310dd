#include "report.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static const char *const verdict_names[] = {
    [VERDICT_PASS] = "pass", [VERDICT_UNPROVEN] = "unproven", [VERDICT_FAIL] = "fail"};

size_t count_verdicts(const result *results, size_t count, verdict wanted)
{
    size_t matches = 0;
    for (size_t i = 0; i < count; i++)
        matches += results[i].verdict == wanted;
    return matches;
}

static void write_shell_word(FILE *out, const char *word)
{
    bool is_plain = !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./+:")];
    if (is_plain) {
        fputs(word, out);
        return;
    }
    fputc('\'', out);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    fputc('\'', out);
}

/* From malloc. */
static char *repeat_command(const trial *plan)
{
    char *command = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&command, &length);
    if (!out)
        err(EXIT_FAILURE, "no memory for the report");
    fputs("LULL_OPTIONS=", out);
    write_shell_word(out, plan->options);
    fputc(' ', out);
    write_shell_word(out, program_invocation_name);
    fprintf(out, " %s --threads %u --seconds %g --seed %" PRIu64, plan->harness->name, plan->threads, plan->seconds,
            plan->seed);
    if (plan->extend_seconds > 0)
        fprintf(out, " --extend %g", plan->extend_seconds);
    fclose(out);
    return command;
}

void report_failure(const result *outcome)
{
    char *command = repeat_command(&outcome->trial);
    printf("FAIL %s under %s: %s\nrepeat with: %s\n\n", outcome->trial.harness->name, outcome->trial.collector->name,
           outcome->reason, command);
    free(command);
}

static double milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e6;
}

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / (1 << 20);
}

static footprint most_in_half(const figures *seen, size_t half)
{
    footprint most = {0};
    for (size_t period = half * PERIODS / 2; period < (half + 1) * PERIODS / 2; period++) {
        most.resident_bytes = MAX(most.resident_bytes, seen->periods[period].resident_bytes);
        most.metadata_bytes = MAX(most.metadata_bytes, seen->periods[period].metadata_bytes);
    }
    return most;
}

void report_timeline(const result *outcome)
{
    const trial *plan = &outcome->trial;
    const footprint *periods = outcome->figures.periods;
    printf("%s under %s, the most in each %g s\n  resident, MiB", plan->harness->name, plan->collector->name,
           plan->seconds / PERIODS);
    for (size_t period = 0; period < PERIODS; period++)
        printf(" %8.1f", mebibytes(periods[period].resident_bytes));
    fputs("\n  metadata, MiB", stdout);
    for (size_t period = 0; period < PERIODS; period++)
        printf(" %8.2f", mebibytes(periods[period].metadata_bytes));
    puts("\n");
}

static void print_row(const result *outcome, int collector_width)
{
    const figures *seen = &outcome->figures;
    const lull_stats *stats = &seen->stats;
    footprint early = most_in_half(seen, 0), late = most_in_half(seen, 1);
    printf("%-10s %-*s %-8s %11" PRIu64 " %6" PRIu64 " %5" PRIu64 " %5" PRIu64 " %6" PRIu64 " %6.2f %6.2f %7.2f",
           outcome->trial.harness->name, collector_width, outcome->trial.collector->name,
           verdict_names[outcome->verdict], outcome->operations, stats->young_pauses, stats->mixed_pauses,
           stats->full_pauses, stats->concurrent_cycles, milliseconds(seen->median_pause_ns),
           milliseconds(seen->p99_pause_ns), milliseconds(stats->longest_pause_ns));
    if (stats->pause_target_ns && stats->pauses)
        printf(" %6g %5.1f%%", milliseconds(stats->pause_target_ns),
               100.0 * (double)(stats->pauses - stats->missed_pauses) / (double)stats->pauses);
    else
        printf(" %6s %6s", "-", "-");
    printf(" %6.0f %5.0f %5.0f %6.1f %5.1f\n", mebibytes(outcome->peak_resident_bytes), mebibytes(early.resident_bytes),
           mebibytes(late.resident_bytes), mebibytes(early.metadata_bytes), mebibytes(late.metadata_bytes));
}

void report_table(const result *results, size_t count)
{
    int width = (int)strlen("collector");
    for (size_t i = 0; i < count; i++)
        width = MAX(width, (int)strlen(results[i].trial.collector->name));
    printf("%*s %-25s %-35s %-18s %s\n", width + 32, "", " collections", "   pauses, ms", "  resident, MiB",
           " metadata");
    printf("%-10s %-*s %-8s %11s %6s %5s %5s %6s %6s %6s %7s %6s %6s %6s %5s %5s %6s %5s\n", "harness", width,
           "collector", "verdict", "operations", "young", "mixed", "full", "cycles", "p50", "p99", "max", "target",
           "met", "peak", "early", "late", "early", "late");
    for (size_t i = 0; i < count; i++)
        print_row(&results[i], width);

    putchar('\n');
    for (size_t i = 0; i < count; i++)
        if (results[i].verdict == VERDICT_UNPROVEN)
            printf("%s under %s is unproven: %s\n", results[i].trial.harness->name, results[i].trial.collector->name,
                   results[i].reason);
    printf("%zu passed, %zu unproven, %zu failed (seed %" PRIu64 ")\n", count_verdicts(results, count, VERDICT_PASS),
           count_verdicts(results, count, VERDICT_UNPROVEN), count_verdicts(results, count, VERDICT_FAIL),
           results->trial.seed);
}

static void print_json_text(const char *name, const char *text)
{
    printf("\"%s\": \"", name);
    for (; *text; text++)
        if (*text == '"' || *text == '\\')
            printf("\\%c", *text);
        else if ((unsigned char)*text < ' ')
            printf("\\u%04x", *text);
        else
            putchar(*text);
    fputs("\", ", stdout);
}

static void print_json_result(const result *outcome)
{
    const trial *plan = &outcome->trial;
    const figures *seen = &outcome->figures;
    const lull_stats *stats = &seen->stats;
    footprint early = most_in_half(seen, 0), late = most_in_half(seen, 1);
    const struct {
        const char *name;
        uint64_t value;
    } numbers[] = {
        {"seed", plan->seed},
        {"threads", plan->threads},
        {"operations", outcome->operations},
        {"heap_bytes", stats->max_bytes},
        {"allocated_bytes", stats->allocated_bytes},
        {"young_pauses", stats->young_pauses},
        {"mixed_pauses", stats->mixed_pauses},
        {"full_pauses", stats->full_pauses},
        {"concurrent_cycles", stats->concurrent_cycles},
        {"minor_cycles", stats->minor_cycles},
        {"signalled_stops", stats->signalled_stops},
        {"evacuation_failures", stats->evacuation_failures},
        {"pauses", stats->pauses},
        {"missed_pauses", stats->missed_pauses},
        {"pause_target_ns", stats->pause_target_ns},
        {"pause_p50_ns", seen->median_pause_ns},
        {"pause_p99_ns", seen->p99_pause_ns},
        {"pause_p999_ns", seen->p999_pause_ns},
        {"longest_pause_ns", stats->longest_pause_ns},
        {"total_stall_ns", stats->total_stall_ns},
        {"peak_resident_bytes", outcome->peak_resident_bytes},
        {"early_resident_bytes", early.resident_bytes},
        {"late_resident_bytes", late.resident_bytes},
        {"early_metadata_bytes", early.metadata_bytes},
        {"late_metadata_bytes", late.metadata_bytes},
    };
    char *command = repeat_command(plan);
    fputs("  {", stdout);
    print_json_text("harness", plan->harness->name);
    print_json_text("collector", plan->collector->name);
    print_json_text("verdict", verdict_names[outcome->verdict]);
    print_json_text("reason", outcome->reason);
    print_json_text("repeat", command);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        printf("\"%s\": %" PRIu64 ", ", numbers[i].name, numbers[i].value);
    fputs("\"timeline\": [", stdout);
    for (size_t period = 0; period < PERIODS; period++)
        printf("%s{\"resident_bytes\": %" PRIu64 ", \"metadata_bytes\": %" PRIu64 "}", period ? ", " : "",
               seen->periods[period].resident_bytes, seen->periods[period].metadata_bytes);
    printf("], \"seconds\": %.3f}", seen->seconds);
    free(command);
}

void report_json(const result *results, size_t count)
{
    printf("{\"passed\": %zu, \"unproven\": %zu, \"failed\": %zu, \"results\": [\n",
           count_verdicts(results, count, VERDICT_PASS), count_verdicts(results, count, VERDICT_UNPROVEN),
           count_verdicts(results, count, VERDICT_FAIL));
    for (size_t i = 0; i < count; i++) {
        print_json_result(&results[i]);
        puts(i + 1 < count ? "," : "");
    }
    puts("]}");
}
