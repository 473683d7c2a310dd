/* What happened in one run of a program. Sizes are in bytes, durations in milliseconds and times in seconds. */
#ifndef LULL_REPORT_RUN_H
#define LULL_REPORT_RUN_H

#include "log.h"

typedef struct pause_facts {
    uint64_t id;
    double time; /* of its end; without a clock, its position in the run */
    date date;
    double duration, target;
    float before, after, capacity;
    float allocated, promoted; /* since the pause before */
    const char *title, *late_thread;
    uint8_t kind;
    uint8_t cause; /* MISS_CAUSES if the log names none */
    bool missed, follows_gap;
    bool is_unexplained; /* its work was predicted to take a small part of its time */
} pause_facts;

typedef struct sample {
    double time, bytes;
} sample;

typedef struct tally {
    size_t count;
    double total, longest;
} tally;

typedef struct late_thread {
    const char *name;
    tally delays;
    size_t abandoned_stops;
} late_thread;

typedef struct distribution {
    tally all;
    double *sorted;
} distribution;

typedef struct run {
    const char *collector; /* NULL if no file has its header */
    const piece *first_piece;
    size_t number, run_count; /* 1 is the latest */
    bool has_beginning, has_clock, has_uptime, has_details, is_concurrent, is_g1, has_plain, counts_allocation;
    double began, ended;
    date first_date, last_date;
    double span;    /* from `began` to `ended`, without the gaps */
    double target;  /* the last one, or 0 */
    double maximum; /* -Xmx, or 0 */
    double capacity, peak_use, peak_live, allocated, promoted;
    double helping; /* threads' time in assists and stalls */
    double cycle_start_use;

    pause_facts *pauses;
    sample *live;
    late_thread *late_threads; /* the worst first */
    size_t pause_count, live_count, late_thread_count;
    distribution all, of_kind[PAUSE_KINDS];

    size_t missed, unexplained_misses, missed_for[MISS_CAUSES]; /* a miss is in at most one of the latter two */
    size_t cycles, cycle_starts, exhaustions, repeated_numbers, gaps;
    tally stalls, forced_pauses, explicit_pauses;
    size_t failed_allocations;
    const event *first_failure;
    double dropped_lines;
    bool is_cut_off;
} run;

/* A `target` other than 0 replaces the log's. The result borrows from the log. */
run run_analyse(const gc_log *log, const piece *first, double target);
void run_free(run *run);

/* The shortest pause that this share of the pauses do not exceed. There must be a pause. */
double distribution_at(const distribution *pauses, double share);

#endif
