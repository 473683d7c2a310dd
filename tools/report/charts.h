#ifndef LULL_REPORT_CHARTS_H
#define LULL_REPORT_CHARTS_H

#include "run.h"

/* Each writes a section of the page, for a run that has a pause. */
void chart_pauses(FILE *to, const run *run);
void chart_distribution(FILE *to, const run *run);
void chart_heap(FILE *to, const run *run);
/* These also need a clock. */
void chart_allocation(FILE *to, const run *run);
void chart_promotion(FILE *to, const run *run);

#endif
