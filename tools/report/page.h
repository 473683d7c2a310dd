#ifndef LULL_REPORT_PAGE_H
#define LULL_REPORT_PAGE_H

#include "run.h"

/* One HTML page, which has no script and loads nothing. */
void page_write(FILE *to, const run *run);

#endif
