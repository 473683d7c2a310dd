#include "summary.h"

#include "findings.h"

#include <string.h>

enum { COLUMNS = 100 };

static void write_wrapped(FILE *to, const char *text)
{
    while (*text) {
        size_t length = strnlen(text, COLUMNS);
        const char *space = length == COLUMNS ? memrchr(text, ' ', COLUMNS - 4) : NULL;
        length = space ? (size_t)(space - text) : strlen(text);
        fprintf(to, "    %.*s\n", (int)length, text);
        text += length + (space != NULL);
    }
}

static void write_section(FILE *to, const char *heading, findings list)
{
    if (list.count)
        fprintf(to, "\n%s\n", heading);
    for (size_t i = 0; i < list.count; i++) {
        fprintf(to, "  %s\n", list.items[i].title);
        write_wrapped(to, list.items[i].text);
    }
    findings_free(&list);
}

static void write_cell(FILE *to, size_t column, const char *text)
{
    fprintf(to, column == 0 ? "%-8s" : column + 1 < PAUSE_COLUMNS ? " %11s" : " %11s\n", text);
}

void summary_write(FILE *to, const run *run)
{
    findings figures = findings_figures(run);
    for (size_t i = 0; i < figures.count; i++)
        fprintf(to, "%-20s%s\n", figures.items[i].title, figures.items[i].text);
    findings_free(&figures);

    if (run->pause_count) {
        fputc('\n', to);
        for (size_t column = 0; column < PAUSE_COLUMNS; column++)
            write_cell(to, column, pause_headings[column]);
    }
    for (pause_kind kind = 0; kind <= PAUSE_KINDS; kind++) {
        words cells[PAUSE_COLUMNS];
        if (findings_pause_row(run, kind, cells))
            for (size_t column = 0; column < PAUSE_COLUMNS; column++)
                write_cell(to, column, cells[column].text);
    }
    write_section(to, "Advice", findings_advice(run));
    write_section(to, "About the log", findings_notes(run));
}
