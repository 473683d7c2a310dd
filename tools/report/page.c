#include "page.h"

#include "allocation.h"
#include "charts.h"
#include "findings.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_PAUSES = 10, NAMED_FILES = 12 };

static const char style[] =
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1c2430;--faint:#566070;--rule:#dfe3e9;--panel:#f4f6f9;"
    "--young:#0072b2;--mixed:#c77c00;--marking:#009e73;--full:#c4314b}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#14181e;--ink:#e4e8ee;--faint:#9aa5b4;--rule:#303844;"
    "--panel:#1d232c;--young:#56b4e9;--mixed:#f0b030;--marking:#2cc79a;--full:#ff7088}}\n"
    "body{max-width:980px;margin:0 auto;padding:16px 20px 40px;background:var(--paper);color:var(--ink);"
    "font:15px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:24px;margin:8px 0 0}h2{font-size:17px;margin:26px 0 6px}section{break-inside:avoid}\n"
    ".files,.legend,#figures dt,th{color:var(--faint);font-size:13px;font-weight:400}p{margin:0 0 4px}\n"
    "dl,dd{margin:0}#figures{display:grid;grid-template-columns:repeat(auto-fill,minmax(150px,1fr));gap:8px;"
    "margin-top:16px}\n"
    "dl div{background:var(--panel);border-radius:4px;padding:8px 12px}#figures dd{font-size:16px;font-weight:600}\n"
    "section dl div{margin-bottom:6px}section dt{font-weight:600}#advice div{border-left:3px solid var(--mixed)}\n"
    ".option{white-space:nowrap}.scroll{overflow-x:auto}svg{display:block;width:100%;min-width:720px}\n"
    "table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums;font-size:14px}\n"
    "td,th{padding:4px 8px;border-bottom:1px solid var(--rule);text-align:right;white-space:nowrap}\n"
    "td:first-child,th:first-child,.words{text-align:left}\n"
    "text{fill:var(--faint);font-size:12px;text-anchor:middle}text.up{text-anchor:end}.grid{stroke:var(--rule)}\n"
    ".young{color:var(--young)}.mixed{color:var(--mixed)}.marking{color:var(--marking)}.full{color:var(--full)}\n"
    ".target{color:var(--ink);stroke-dasharray:6 5}.capacity{color:var(--faint)}\n"
    ".series{fill:none;stroke:currentColor;stroke-width:1.6;stroke-linecap:round;stroke-linejoin:round}\n"
    ".series.thin{stroke-width:1}.series.dots{stroke-width:4}.series.dots.full{stroke-width:8}\n"
    ".legend span{margin-right:14px;display:inline-block}i{display:inline-block;margin-right:6px;"
    "vertical-align:middle}\n"
    "i.dots{border:4px solid;border-radius:4px}i.line{width:18px;border-top:2px "
    "solid}i.target{border-top-style:dashed}\n";

static void write_path(FILE *to, const char *path)
{
    char *printable = or_exit(strdup(path));
    text_make_printable(printable);
    text_write_escaped(to, printable);
    free(printable);
}

static void write_head(FILE *to, const run *run)
{
    const piece *last = run->first_piece;
    while (last->later)
        last = last->later;
    fputs(PAGE_SIGNATURE "\n<html lang='en'><head><meta charset='utf-8'>\n"
                         "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
                         "<link rel='icon' href='data:,'><title>GC report: ",
          to);
    write_path(to, last->file.path);
    fprintf(to, "</title>\n<style>\n%s</style></head><body>\n<h1>GC report</h1><p class='files'>", style);
    size_t files = 0;
    for (const piece *each = run->first_piece; each; each = each->later) {
        if (files++ < NAMED_FILES) {
            fputs(files > 1 ? ", " : "", to);
            write_path(to, each->file.path);
        }
    }
    if (files > NAMED_FILES)
        fprintf(to, " and %zu more", files - NAMED_FILES);
    fputs("</p>\n", to);
}

/* Options are marked, so that no line breaks after their dash. The text is used up. */
static void write_prose(FILE *to, char *text)
{
    for (const char *word; (word = strsep(&text, " "));) {
        bool is_option = strncmp(word, "-X", 2) == 0 || strncmp(word, "--", 2) == 0;
        fputs(is_option ? "<span class='option'>" : "", to);
        text_write_escaped(to, word);
        fprintf(to, "%s%s", is_option ? "</span>" : "", text ? " " : "");
    }
}

static void write_items(FILE *to, findings list)
{
    for (size_t i = 0; i < list.count; i++) {
        fprintf(to, "<div><dt>%s</dt><dd>", list.items[i].title);
        write_prose(to, list.items[i].text);
        fputs("</dd></div>\n", to);
    }
    fputs("</dl>\n", to);
    findings_free(&list);
}

static void write_section(FILE *to, const char *id, const char *heading, findings list)
{
    if (!list.count)
        return;
    fprintf(to, "<section><h2>%s</h2><dl id='%s'>\n", heading, id);
    write_items(to, list);
    fputs("</section>\n", to);
}

static void write_kinds(FILE *to, const run *run)
{
    fputs("<div class='scroll'><table id='kinds'><tr>", to);
    for (size_t column = 0; column < PAUSE_COLUMNS; column++)
        fprintf(to, "<th>%s</th>", pause_headings[column]);
    for (pause_kind kind = 0; kind <= PAUSE_KINDS; kind++) {
        words cells[PAUSE_COLUMNS];
        if (!findings_pause_row(run, kind, cells))
            continue;
        fputs("</tr>\n<tr>", to);
        for (size_t column = 0; column < PAUSE_COLUMNS; column++)
            fprintf(to, "<td>%s</td>", cells[column].text);
    }
    fputs("</tr></table></div>\n", to);
}

static size_t find_longest(const run *run, const pause_facts *longest[LONGEST_PAUSES + 1])
{
    size_t count = 0;
    for (const pause_facts *pause = run->pauses; pause < run->pauses + run->pause_count; pause++) {
        size_t place = count;
        for (; place && longest[place - 1]->duration < pause->duration; place--)
            longest[place] = longest[place - 1];
        longest[place] = pause;
        count += count < LONGEST_PAUSES;
    }
    return count;
}

static void write_longest(FILE *to, const run *run)
{
    const pause_facts *longest[LONGEST_PAUSES + 1];
    size_t count = find_longest(run, longest);
    fprintf(to,
            "<section><h2>Longest pauses</h2><div class='scroll'><table id='longest'>\n<tr><th>Number</th>%s%s"
            "<th>Length</th><th class='words'>Kind</th><th class='words'>Over the target for</th></tr>\n",
            run->has_clock ? "<th>At</th>" : "", run->first_date.seconds ? "<th>Date</th>" : "");
    for (size_t i = 0; i < count; i++) {
        const pause_facts *pause = longest[i];
        fprintf(to, "<tr><td>GC(%" PRIu64 ")</td>", pause->id);
        if (run->has_clock)
            fprintf(to, "<td>%.3f s</td>", pause->time);
        if (run->first_date.seconds)
            fprintf(to, "<td>%s</td>",
                    pause->date.seconds ? text_date(pause->date.seconds, pause->date.zone).text : "");
        fprintf(to, "<td>%s</td><td class='words'>", text_duration(pause->duration).text);
        text_write_escaped(to, pause->title);
        fprintf(to, "</td><td class='words'>%s ",
                pause->missed && pause->cause < MISS_CAUSES ? miss_names[pause->cause] : "");
        if (pause->missed && pause->late_thread)
            text_write_escaped(to, pause->late_thread);
        fputs("</td></tr>\n", to);
    }
    fputs("</table></div></section>\n", to);
}

void page_write(FILE *to, const run *run)
{
    write_head(to, run);
    fputs("<dl id='figures'>\n", to);
    write_items(to, findings_figures(run));
    write_section(to, "advice", "Advice", findings_advice(run));
    write_section(to, "notes", "About the log", findings_notes(run));
    if (run->pause_count) {
        chart_pauses(to, run);
        chart_distribution(to, run);
        write_kinds(to, run);
        chart_heap(to, run);
        if (run->has_clock)
            chart_allocation(to, run);
        if (run->has_clock && run->has_details)
            chart_promotion(to, run);
        write_longest(to, run);
    }
    fputs("</body></html>\n", to);
}
