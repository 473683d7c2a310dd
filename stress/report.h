/* Results, on standard output. */
#ifndef LULL_STRESS_REPORT_H
#define LULL_STRESS_REPORT_H

#include "supervisor.h"

/* What was expected and found, and the command that repeats the trial. */
void report_failure(const result *outcome);
/* Resident memory and metadata over the run. */
void report_timeline(const result *outcome);
void report_table(const result *results, size_t count);
void report_json(const result *results, size_t count);

size_t count_verdicts(const result *results, size_t count, verdict wanted);

#endif
