#include "runtime/commands/commands.h"

#include "collectors/inspection/dump.h"
#include "runtime/diagnostics/operations.h"
#include "support/options/draft.h"

#include <string.h>
#include <sys/stat.h>

/* NOLINTBEGIN(cert-err33-c): the connection checks the stream at the end. */

static double in_mib(uint64_t bytes)
{
    return (double)bytes / MIB;
}

static double in_millis(uint64_t nanoseconds)
{
    return (double)nanoseconds / MILLISECOND;
}

static bool command_heap_info(const command *asked)
{
    lull_stats now = lull_stats_get();
    const struct {
        const char *name;
        uint64_t used, capacity;
    } parts[] = {{"eden", now.eden_bytes, now.eden_capacity_bytes},
                 {"survivor", now.survivor_bytes, now.survivor_capacity_bytes},
                 {"old", now.old_bytes, 0},
                 {"plain", now.plain_bytes, 0},
                 {"large", now.large_bytes, 0},
                 {"permanent", now.permanent_bytes, 0},
                 {"direct", now.direct_bytes, now.direct_max_bytes},
                 {"metadata", now.metadata_bytes, 0}};
    fprintf(asked->to, "%s heap: used %.1fM, live %.1fM, committed %.1fM, max %.1fM\n",
            option_collector_name(runtime_collector()->options.collector), in_mib(now.used_bytes),
            in_mib(now.live_bytes), in_mib(now.committed_bytes), in_mib(now.max_bytes));
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        fprintf(asked->to, "  %-9s %9.1fM", parts[i].name, in_mib(parts[i].used));
        if (parts[i].capacity)
            fprintf(asked->to, " of %.1fM", in_mib(parts[i].capacity));
        fputc('\n', asked->to);
    }
    fprintf(asked->to, "Pauses: %" PRIu64 ", the longest %.3fms", now.pauses, in_millis(now.longest_pause_ns));
    if (now.pause_target_ns)
        fprintf(asked->to, "; target %.3fms, %" PRIu64 " missed", in_millis(now.pause_target_ns), now.missed_pauses);
    fputc('\n', asked->to);
    return true;
}

/* A heading and one line. The client asks again each second. */
static bool command_watch(const command *asked)
{
    lull_stats now = lull_stats_get();
    fprintf(asked->to, "%8s %8s %9s %9s %9s %11s %7s %6s %5s %6s %10s %8s %6s\n", "EDEN", "SURVIVOR", "OLD", "LIVE",
            "COMMITTED", "ALLOCATED", "YOUNG", "MIXED", "FULL", "CYCLES", "PAUSED", "LONGEST", "MISSED");
    fprintf(asked->to, "%8.1f %8.1f %9.1f %9.1f %9.1f %11.1f", in_mib(now.eden_bytes), in_mib(now.survivor_bytes),
            in_mib(now.old_bytes + now.plain_bytes + now.large_bytes + now.permanent_bytes), in_mib(now.live_bytes),
            in_mib(now.committed_bytes), in_mib(now.allocated_bytes));
    fprintf(asked->to, " %7" PRIu64 " %6" PRIu64 " %5" PRIu64 " %6" PRIu64 " %10.1f %8.3f %6" PRIu64 "\n",
            now.young_pauses, now.mixed_pauses, now.full_pauses, now.concurrent_cycles, in_millis(now.total_pause_ns),
            in_millis(now.longest_pause_ns), now.missed_pauses);
    return true;
}

static bool command_metrics(const command *asked)
{
    return lull_metrics_write(asked->to) == 0;
}

static bool command_class_histogram(const command *asked)
{
    return lull_histogram_write(asked->to) == 0;
}

static bool command_paths(const command *asked)
{
    return lull_type_paths_write(asked->to, asked->words[1]) == 0;
}

static bool command_heap_profile(const command *asked)
{
    return lull_heap_profile_write(asked->to) == 0;
}

static bool command_heap_dump(const command *asked)
{
    struct stat file;
    if (fstat(descriptor_number(asked->file), &file) != 0 || !S_ISREG(file.st_mode)) /* a pipe could stall for ever */
        return error_set("GC.heap_dump got no regular file to write to: check the process's limit on descriptors.");
    dump_totals *totals = operation_snapshot("write the heap dump", dump_write, asked->file, sizeof *totals);
    if (!totals)
        return false;
    fprintf(asked->to, "%" PRIu64 " objects, %" PRIu64 " bytes\n", totals->objects, totals->file_bytes);
    snapshot_free(totals, sizeof *totals);
    return true;
}

static bool command_help(const command *asked);

static const struct command_row {
    const char *name, *arguments, *meaning;
    size_t least, most;
    bool (*run)(const command *asked);
} rows[] = {
#define ROW(name, function, least, most, arguments, meaning) \
    {name, arguments, meaning, least, most, command_##function},
    EACH_COMMAND(ROW)
#undef ROW
        {0}};

static const struct command_row *row_named(const char *name)
{
    for (const struct command_row *row = rows; row->name; row++)
        if (strcmp(row->name, name) == 0)
            return row;
    return error_set("There is no command '%.100s': 'help' lists them.", name), NULL;
}

static bool command_help(const command *asked)
{
    const struct command_row *only = asked->count > 1 ? row_named(asked->words[1]) : NULL;
    if (asked->count > 1 && !only)
        return false;
    for (const struct command_row *row = rows; row->name; row++)
        if (!only || row == only)
            fprintf(asked->to, COMMAND_HELP_FORMAT, row->name, row->arguments, row->meaning);
    return true;
}

/* NOLINTEND(cert-err33-c) */

bool command_run(const command *asked)
{
    const struct command_row *row = row_named(asked->words[0]);
    if (row && (asked->count - 1 < row->least || asked->count - 1 > row->most))
        return error_set("%s takes %s.", row->name, *row->arguments ? row->arguments : "no arguments");
    return row && row->run(asked);
}
