/* A collector is a plan: which parts it uses, with how many workers, and what it calls them in the log. */
#pragma once

#include "support/options/values.h"

#include <stddef.h>

typedef struct log_title {
    log_tags tags;
    const char *text; /* null if it is not logged */
} log_title;

typedef struct plan {
    const char *name;
    unsigned young_workers, full_workers;

    bool plans_pauses; /* the planner sizes eden to the pause target */
    bool marks_concurrently;
    bool has_initial_mark; /* as a pause of its own, and not within a young one */
    bool mixes;            /* evacuates old regions in young pauses, and waits for a cycle before it gives up */
    bool has_generations;  /* of set sizes, with the promotion guarantee */
    bool adapts_sizes, limits_overhead;
    bool takes_shortcuts;  /* promotes early when survivors do not die */
    bool has_minor_cycles; /* with plain memory */

    /* A cycle starts at this occupancy, of the old generation if there is one and of the heap otherwise. */
    double initiating_share;
    bool always_initiates; /* not only until the pacer has measured a cycle */
    bool paces;            /* the pacer may start one sooner */
    uint64_t sweeps_before_compaction;

    const char *young_name, *old_name; /* null if it logs regions and not generations */
    const char *young_cause, *large_cause, *full_cause, *guarantee_cause;
    const char *const *full_phases; /* five; a null one is counted with the one before */
    log_title cycle, marking, sweeping, rebuilding, resetting;
} plan;

plan plan_g1(const options *chosen);
plan plan_cms(const options *chosen);
plan plan_parallel(const options *chosen);
plan plan_parnew(const options *chosen);
plan plan_serial(const options *chosen);
