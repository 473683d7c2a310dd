/* The one owner of the sizing rules: samples of the heap go in, and limits come out. Times are nanoseconds. */
#pragma once

#include "collectors/plans/plan.h"
#include "collectors/policy/minor_cycles.h"
#include "collectors/policy/pacer.h"
#include "collectors/policy/phase.h"
#include "collectors/policy/planner.h"
#include "collectors/policy/sizing.h"
#include "collectors/policy/tenuring.h"

typedef struct heap_sample {
    uint64_t now;
    cycle_phase phase;
    size_t tenured_bytes, inflow_bytes; /* old and large: now, and all that ever became so */
    /* Kept only for finalizers, and left out of the tenured bytes. If the heap grew for them, the next cycle would come
     * later and find more. */
    size_t revived_bytes;
    size_t free_bytes, hole_bytes, young_region_bytes;
    size_t eden_bytes, kept_bytes, survivor_bytes, gap_bytes; /* as in heap/young.h */
    size_t free_slot_bytes;                                   /* in the blocks of plain memory */
    size_t logged_slots, threads;
    bool is_pin_fragmented, has_plain;
} heap_sample;

typedef struct limits {
    size_t capacity; /* the heap's present size, between -Xms and -Xmx */
    size_t young_bytes, survivor_capacity, eden_budget;
    size_t large_budget;      /* for young large objects, between pauses */
    size_t log_slots;         /* the length of the remembered log that asks for a pause */
    size_t cycle_start_bytes; /* tenured */
    size_t old_trigger_bytes; /* tenured bytes at which an allocation of more must call the collector */
    unsigned tenuring_threshold;
    bool starved;     /* eden may spill into old holes */
    bool is_untraced; /* eden is too large to be traced within the target, so it must be promoted whole */
} limits;

/* Others only read it. */
typedef struct ergonomics {
    const plan *plan;
    const options *options;
    limits limits;
    size_t live_bytes, peak_bytes; /* at the last marking, and the most since the heap last shrank */
    size_t young_goal;             /* under adaptive sizing */
    size_t young_used;             /* at the last young pause */
    size_t stress_bytes;           /* allocated since the last full pause */
    unsigned threshold_limit, pauses_over_limit;
    bool capacity_limits_eden;
    bool frees_regions;        /* what the last cycle found dead had filled whole regions */
    bool is_busy;              /* the program allocated fast before the last pause */
    average promotion;         /* bytes in a pause */
    double promotion_share;    /* of young bytes */
    size_t evacuation_reserve; /* of free regions, which eden and its survivors leave to mixed pauses */
    planner planner;
    pacer pacer;
    minor_cycles minor_cycles;
    bool next_is_minor;
    overhead overhead;
    spill spill;
    tenuring_mode tenuring;
    heap_sample paced; /* when the pacer last looked */
} ergonomics;

typedef struct young_outcome {
    pause_sample costs; /* its duration counts only time with a processor */
    double duration;
    bool was_traced; /* and not promoted whole */
    size_t promoted_bytes;
    size_t spilled_bytes; /* the free regions that it took for those */
    bool had_holes;       /* enough for all of them, if they had fitted */
    tenuring_sample survival;
} young_outcome;

typedef struct sweep_outcome {
    bool was_minor, allows_minor; /* the cycle that has swept, and the next */
    size_t kept_bytes;
    double mark_time, mark_work;
} sweep_outcome;

typedef enum shrink_occasion {
    SHRINK_LATER,         /* than the last marking */
    SHRINK_AFTER_MARKING, /* which has just ended */
    SHRINK_WHEN_QUIET,    /* the same, in a program that allocates little */
} shrink_occasion;

/* What the heap of a quiet program keeps. A default -Xms is only for a busy one. */
size_t ergonomics_quiet_floor(const options *chosen);

void ergonomics_init(ergonomics *self, const plan *plan, const options *chosen, const heap_sample *heap);
/* The program has asked for a heap of this size. */
void ergonomics_expand(ergonomics *self, size_t capacity);
/* Decides how much may be allocated until the next pause, and when the next cycle starts. */
void ergonomics_renew(ergonomics *self, const heap_sample *heap);

/* These learn from what has happened, and may change the limits. */

/* Returns the decision of adaptive sizing, for the log. */
sizing_decision ergonomics_after_young_pause(ergonomics *self, const heap_sample *heap, const young_outcome *outcome);
/* False if the GC overhead limit is exceeded. Only pauses that an allocation needed count toward that. */
bool ergonomics_after_full_pause(ergonomics *self, const heap_sample *heap, size_t live_bytes, double duration,
                                 double time_since_last, bool was_needed);
void ergonomics_after_sweep(ergonomics *self, const heap_sample *heap, const sweep_outcome *outcome);
void ergonomics_after_mixing(ergonomics *self, const heap_sample *heap);
/* While some thread will not stop, the others go on for as long as memory lasts. */
void ergonomics_after_refused_stop(ergonomics *self, const heap_sample *heap);
/* The promotion guarantee, for this many young bytes and this many born old. A concurrent plan grows to keep it. */
bool ergonomics_secure_promotion(ergonomics *self, const heap_sample *heap, size_t young_bytes, size_t born_old_bytes);
/* Whether the live data is far below its peak, which `seen_bytes` may raise, or the heap is above its soft limit. */
bool ergonomics_spike_has_passed(ergonomics *self, size_t seen_bytes);
/* False if what became old since the last marking may be alive, and so held it back. */
bool ergonomics_shrink(ergonomics *self, const heap_sample *heap, shrink_occasion occasion);

/* The most that the heap grows to unless it must: SoftMaxHeapSize, or what the live data needs. */
size_t ergonomics_soft_limit(const ergonomics *self);
/* What can still become old before the heap's present size is used up. */
size_t ergonomics_old_room(const ergonomics *self, const heap_sample *heap);
bool ergonomics_promotes_whole(const ergonomics *self, const heap_sample *heap);
/* Whether eden has grown on that promise. The pause then takes no old regions. */
bool ergonomics_must_promote_whole(const ergonomics *self, const heap_sample *heap);

static inline pause_goal ergonomics_goal(const ergonomics *self)
{
    const options *chosen = self->options;
    return (pause_goal){chosen->max_pause_millis * 1e6, chosen->pause_interval_millis * 1e6,
                        self->plan->has_generations ? 0 : (double)chosen->gc_time_ratio};
}

/* When marking ends: whether the next cycle could turn out to be minor. */
static inline bool ergonomics_may_try_minor(const ergonomics *self)
{
    return self->plan->has_minor_cycles && !self->minor_cycles.skips;
}

static inline size_t ergonomics_old_capacity(const ergonomics *self)
{
    return less_or_zero(self->limits.capacity, self->limits.young_bytes);
}

/* Free regions to keep for eden, and for objects that fit no hole. Getting more takes a whole cycle. */
static inline size_t ergonomics_region_reserve(const ergonomics *self)
{
    return self->options->max_heap_bytes / 32;
}

static inline size_t ergonomics_full_evacuation_reserve(const ergonomics *self)
{
    return MAX(self->options->max_heap_bytes / 128, 4 * self->options->region_bytes);
}

/* The free regions and holes, whatever the heap's present size. */
static inline size_t sample_copy_room(const heap_sample *heap)
{
    return heap->free_bytes + heap->hole_bytes;
}

static inline size_t sample_young_bytes(const heap_sample *heap)
{
    return heap->eden_bytes + heap->kept_bytes + heap->survivor_bytes;
}
