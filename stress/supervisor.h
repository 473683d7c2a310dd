/* The parent's side of a trial: it outlives a crash and notices a hang. */
#ifndef LULL_STRESS_SUPERVISOR_H
#define LULL_STRESS_SUPERVISOR_H

#include "trial.h"

typedef enum verdict { VERDICT_PASS, VERDICT_UNPROVEN, VERDICT_FAIL, VERDICT_NOT_STARTED } verdict;

typedef struct result {
    trial trial;
    verdict verdict;
    char *reason; /* from malloc; empty for a pass, and it may have several lines */
    uint64_t operations, peak_resident_bytes;
    figures figures;
} result;

result supervise(const trial *plan);

/* Writes one line for each thread of a running child: its state in the kernel, and what the harness has it do. */
void describe_threads(FILE *out, pid_t child, const trial *plan, const record *shared);
/* The worker that runs on this thread, or NULL. */
const worker *worker_on_thread(const trial *plan, const record *shared, pid_t thread_id);

#endif
