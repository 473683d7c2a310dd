/* A trial: one harness under one collector, in a child process that reports through shared memory. */
#ifndef LULL_STRESS_TRIAL_H
#define LULL_STRESS_TRIAL_H

#include "collectors.h"
#include "harness.h"

enum { MOST_THREADS = 4000, MESSAGE_BYTES = 1024, PERIODS = 10 };

typedef struct trial {
    const harness *harness;
    const collector *collector;
    const char *options; /* the child's LULL_OPTIONS */
    unsigned threads, cores;
    double seconds, extend_seconds, hang_seconds;
    uint64_t seed;
} trial;

/* The most that was sampled in a part of the run. */
typedef struct footprint {
    uint64_t resident_bytes, metadata_bytes;
} footprint;

typedef struct figures {
    double seconds;
    lull_stats stats;
    uint64_t median_pause_ns, p99_pause_ns, p999_pause_ns;
    footprint periods[PERIODS]; /* equal parts of the run; an extension belongs to the last */
} figures;

/* The child writes it. The parent reads only `workers` until the child has ended. */
typedef struct record {
    figures figures;        /* as last sampled while the workers ran */
    const char *unprovoked; /* a string literal, or NULL */
    bool options_refused, has_failed, finished;
    claim failing;
    char failure[MESSAGE_BYTES];
    pid_t crashed_thread;
    void *crash_address;
    worker workers[]; /* trial.threads, and then the main thread */
} record;

/* The child's whole life. */
__attribute__((noreturn)) void trial_run(const trial *plan, record *shared);

/* Sets up the calls of harness.h, and makes the calling thread the main worker. */
void workers_prepare(const trial *trial_plan, record *trial_record);
/* Starts the harness's threads, all at once. */
void workers_start(void);
bool workers_running(void);
/* Tells them that the time is up, and joins them. */
void workers_stop(void);
/* Concurrent cycles and full pauses so far. */
uint64_t old_collections(void);

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
