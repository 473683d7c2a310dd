#include "findings.h"

#include "allocation.h"

#include <stdarg.h>

void findings_add(findings *list, const char *title, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    text = or_exit(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    text_make_printable(text);
    *APPEND(list->items, list->count) = (finding){title, text};
}

void findings_free(findings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].text);
    free(list->items);
}

static void add_date(findings *list, const char *title, date when)
{
    if (when.seconds)
        findings_add(list, title, "%s", text_date(when.seconds, when.zone).text);
}

static void add_pause_figures(findings *list, const run *run)
{
    const tally *pauses = &run->all.all;
    findings_add(list, "Pauses", "%s", text_count((double)pauses->count, "").text);
    if (!pauses->count)
        return;
    findings_add(list, "Longest pause", "%s", text_duration(pauses->longest).text);
    const pause_facts *longest = run->pauses;
    while (longest->duration < pauses->longest)
        longest++;
    add_date(list, "Longest ended at", longest->date);
    if (run->has_clock && run->span * 1000 >= pauses->total)
        findings_add(list, "Time paused", "%s (%s)", text_duration(pauses->total).text,
                     text_share(pauses->total, run->span * 1000).text);
    else
        findings_add(list, "Time paused", "%s", text_duration(pauses->total).text);
    if (run->target) {
        findings_add(list, "Target", "%s", text_duration(run->target).text);
        findings_add(list, "Over the target", "%s (%s)", text_count((double)run->missed, "").text,
                     text_share((double)run->missed, (double)pauses->count).text);
    }
    if (run->is_concurrent)
        findings_add(list, "Concurrent cycles", "%s", text_count((double)run->cycles, "").text);
    if (run->is_concurrent && run->has_details)
        findings_add(list, "Allocation stalls", "%s (%s)", text_count((double)run->stalls.count, "").text,
                     text_duration(run->stalls.total).text);
    if (run->helping)
        findings_add(list, "Assists and stalls", "%s", text_duration(run->helping).text);
}

findings findings_figures(const run *run)
{
    findings list = {0};
    if (run->collector)
        findings_add(&list, "Collector", "%s", run->collector);
    if (run->has_clock)
        findings_add(&list, "Time covered", "%s", text_duration(run->span > 0 ? run->span * 1000 : 0).text);
    add_date(&list, "From", run->first_date);
    add_date(&list, "To", run->last_date);
    add_pause_figures(&list, run);
    if (run->failed_allocations)
        findings_add(&list, "Failed allocations", "%s", text_count((double)run->failed_allocations, "").text);
    if (run->maximum)
        findings_add(&list, "Heap limit", "%s", text_size(run->maximum).text);
    if (run->pause_count)
        findings_add(&list, "Most in use", "%s", text_size(run->peak_use).text);
    if (run->live_count)
        findings_add(&list, "Most alive", "%s", text_size(run->peak_live).text);
    if (run->has_clock && run->span >= 0.001 && run->pause_count) {
        findings_add(&list, "Allocation rate", "%s%s/s", run->counts_allocation ? "" : "about ",
                     text_size(run->allocated / run->span).text);
        if (run->has_details)
            findings_add(&list, "Promotion rate", "%s/s", text_size(run->promoted / run->span).text);
    }
    return list;
}

findings findings_notes(const run *run)
{
    findings list = {0};
    if (run->run_count > 1)
        findings_add(&list, "Several runs",
                     "The log holds %zu runs. This is run %zu, where 1 is the latest; --run chooses.", run->run_count,
                     run->number);
    if (!run->pause_count)
        findings_add(&list, "No pauses", "Nothing was collected, or the log lacks the tag gc.");
    if (!run->has_beginning)
        findings_add(&list, "No beginning", "The first lines of the run are missing, as they are after rotation.");
    if (run->is_cut_off)
        findings_add(&list, "Cut off", "A file ends within a line, which is left out.");
    if (run->gaps)
        findings_add(&list, "Gaps", "Collections are missing in %s. The rates leave that time out.",
                     text_count((double)run->gaps, "place").text);
    if (run->dropped_lines)
        findings_add(&list, "Dropped lines", "lull dropped %s, because the output was too slow or failed.",
                     text_count(run->dropped_lines, "line").text);
    if (run->repeated_numbers)
        findings_add(&list, "Several processes",
                     "Collections' numbers repeat, so processes share this log and their figures are mixed. Put %%p in "
                     "its name.");
    if (run->pause_count && !run->has_clock)
        findings_add(&list, "No times", "Rates need the decorator uptime or time.");
    if (run->pause_count && !run->has_details)
        findings_add(&list, "Few details",
                     "Log with -Xlog:gc* for the target, the causes of long pauses, live data, stalls and promotion.");
    return list;
}

const char *const pause_headings[PAUSE_COLUMNS] = {"Pauses", "Count", "Total", "Median", "99%", "99.9%", "Longest"};

bool findings_pause_row(const run *run, pause_kind kind, words cells[PAUSE_COLUMNS])
{
    const distribution *pauses = kind == PAUSE_KINDS ? &run->all : &run->of_kind[kind];
    if (!pauses->all.count)
        return false;
    snprintf(cells[0].text, sizeof cells[0].text, "%s", kind == PAUSE_KINDS ? "All" : pause_kind_names[kind]);
    cells[1] = text_count((double)pauses->all.count, "");
    cells[2] = text_duration(pauses->all.total);
    cells[3] = text_duration(distribution_at(pauses, 0.5));
    cells[4] = text_duration(distribution_at(pauses, 0.99));
    cells[5] = text_duration(distribution_at(pauses, 0.999));
    cells[6] = text_duration(pauses->all.longest);
    return true;
}
