/* The running collector: the heap, the parts and the policies that a plan puts together.
 *
 * Plain fields belong to whoever holds the world's lock. Atomic ones are written under it too, unless they are
 * counters, and are read by anybody as hints or figures. */
#ifndef LULL_COLLECTORS_COLLECTOR_H
#define LULL_COLLECTORS_COLLECTOR_H

#include "collectors/keeper.h"
#include "collectors/monitor.h"
#include "collectors/parts/candidates.h"
#include "collectors/parts/mark.h"
#include "collectors/parts/verify_snapshot.h"
#include "collectors/plan.h"
#include "collectors/policy/pacer.h"
#include "collectors/policy/planner.h"
#include "collectors/policy/sizing.h"
#include "collectors/policy/tenuring.h"
#include "safepoint/world.h"
#include "support/histogram.h"

typedef enum cycle_phase { PHASE_IDLE, PHASE_MARKING, PHASE_SWEEPING, PHASE_REBUILDING, PHASE_MIXING } cycle_phase;

typedef struct cycle {
    _Atomic uint32_t phase;
    _Atomic uint64_t started; /* cycles so far */
    uint64_t id, began, phase_began;
    size_t old_bytes_before;
    /* The pace of the present phase. */
    _Atomic size_t inflow_before, runway, expected_work;
    _Atomic uint64_t mark_time;
    _Atomic size_t large_bytes_wanted; /* allocated or asked for since the last choice of candidates */
    _Atomic bool urgent;               /* an allocation is waiting for it */
    uint64_t stalls_before, stall_time_before;

    pthread_t threads[MAX_WORKERS];
    unsigned thread_count;
    _Atomic uint32_t calls;
    _Atomic bool quitting;
    _Alignas(CACHE_LINE) _Atomic uint32_t gate;
    _Atomic size_t backlog; /* buffers of overwritten references that marking has yet to catch up with */
} cycle;

/* What the policies have decided. */
typedef struct budget {
    _Atomic size_t capacity, young_bytes, survivor_capacity;
    _Atomic size_t attend_at; /* the old and large bytes at which an allocation of more must call the collector */
    _Atomic unsigned tenuring_threshold;
    _Atomic uint64_t target;
    _Atomic bool starved;           /* eden may spill into old holes */
    _Atomic double promotion_share; /* of young bytes */
    size_t cycle_at;                /* the old and large bytes at which a cycle starts */
    size_t young_goal;              /* under adaptive sizing */
    unsigned threshold_limit;
    bool capacity_limits_eden;
    average promotion;
    planner planner;
    pacer pacer;
    overhead overhead;
    tenuring_habits habits;
    uint64_t paced_at;
    size_t paced_inflow;
} budget;

typedef struct figures {
    _Atomic uint64_t young_pauses, mixed_pauses, full_pauses, concurrent_cycles, missed_pauses, evacuation_failures;
    _Atomic uint64_t copied_bytes, promoted_bytes, born_old_bytes, live_bytes;
    histogram pauses, stalls;
} figures;

typedef struct collector {
    heap heap;
    barrier barrier;
    young young;
    world world;
    root_tables roots;
    weak_table weak;
    direct_table direct;
    fiber_table fibers;
    chunk_pool pool;
    workers workers;
    marker marker;
    sweeper sweeper;
    candidates candidates;
    verified_snapshot verified;
    parts parts;
    hole_allocator homes[HOMES];
    pthread_mutex_t homes_lock; /* held only by busy threads */
    uint32_t *scratch;

    topology machine;
    options options;
    plan plan;
    cycle cycle;
    budget budget;
    figures figures;
    monitor monitor;
    keeper keeper;

    _Atomic bool lacks_threads; /* since a fork */
    _Atomic size_t permanent_bytes_promised;
    _Atomic uint64_t reliefs; /* times that the budget has been renewed */
    uint64_t next_id, last_pause_end, last_collection_end;
    uint64_t retry_stop_at, stop_back_off;
    uint64_t sweeps_since_compaction;
    unsigned futile_pauses;
    size_t stress_bytes; /* allocated since the last full pause */
} collector;

/* Reads the options and starts everything. On failure sets the last error and leaves nothing behind. */
collector *collector_new(const char *program_options, const char *environment_options);
/* No thread may be attached. */
void collector_free(collector *gc);
/* In the child of a fork. The second needs the world's lock, and on failure sets the last error. */
void collector_forget_threads(collector *gc);
bool collector_start_threads(collector *gc);
machine_facts collector_machine_facts(const collector *gc);

static inline cycle_phase collector_phase(const collector *gc)
{
    return (cycle_phase)PEEK(gc->cycle.phase);
}

static inline size_t collector_used_bytes(const collector *gc)
{
    return heap_tenured_bytes(&gc->heap) + young_used_bytes(&gc->young);
}

/* The bytes that have become old so far. */
static inline size_t collector_inflow(const collector *gc)
{
    return PEEK(gc->figures.promoted_bytes) + PEEK(gc->figures.born_old_bytes);
}

#endif
