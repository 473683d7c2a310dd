#ifndef LULL_REPORT_SUMMARY_H
#define LULL_REPORT_SUMMARY_H

#include "run.h"

/* Plain text for a terminal. */
void summary_write(FILE *to, const run *run);

#endif
