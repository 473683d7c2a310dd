/* A run in words: what both the terminal's summary and the page say. */
#ifndef LULL_REPORT_FINDINGS_H
#define LULL_REPORT_FINDINGS_H

#include "run.h"
#include "text.h"

typedef struct finding {
    const char *title;
    char *text;
} finding;

typedef struct findings {
    finding *items;
    size_t count;
} findings;

void findings_add(findings *list, const char *title, const char *format, ...) __attribute__((format(printf, 3, 4)));
void findings_free(findings *list);

/* The main figures. */
findings findings_figures(const run *run);
/* What the log lacks, and what that does to the figures. */
findings findings_notes(const run *run);
/* What to change, the gravest first. In advice.c. */
findings findings_advice(const run *run);

enum { PAUSE_COLUMNS = 7 };
extern const char *const pause_headings[PAUSE_COLUMNS];
/* A row of the table of pauses. PAUSE_KINDS stands for all. Returns false if there is no such pause. */
bool findings_pause_row(const run *run, pause_kind kind, words cells[PAUSE_COLUMNS]);

#endif
