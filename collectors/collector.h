/* The running collector: the heap, the parts and the policies that a plan puts together. Plain fields belong to whoever
 * holds the world's lock. */
#pragma once

#include "collectors/parts/candidates.h"
#include "collectors/parts/mark.h"
#include "collectors/parts/states.h"
#include "collectors/parts/verify_escapes.h"
#include "collectors/parts/verify_snapshot.h"
#include "collectors/parts/verify_stores.h"
#include "collectors/policy/ergonomics.h"
#include "collectors/telemetry/counters.h"
#include "collectors/telemetry/events.h"
#include "safepoint/world.h"

typedef struct collector {
    heap heap;
    barrier barrier;
    young young;
    world world;
    root_tables roots;
    weak_table weak;
    direct_table direct;
    fiber_table fibers;
    globals globals;
    chunk_pool pool;
    worker_pool workers;
    marker marker;
    sweeper sweeper;
    candidates candidates;
    verified_snapshot verified;
    store_check stores;
    parts parts;
    spaces spaces;
    uint32_t *scratch;

    topology machine;
    options options;
    plan plan;
    phase_gate gate;
    cycle cycle;
    ergonomics ergonomics;
    published_limits limits;
    uncommitter uncommitter;
    counters counters;
    events events;
    thread_group concurrent_threads, service_thread;

    _Atomic bool typed_objects_stay; /* because young pauses cannot scan all of plain memory */
    bool has_explained_reach, has_warned_of_tracking;
    _Atomic bool lacks_threads; /* since a fork */
    _Atomic bool has_postponed_pause;
    _Atomic size_t permanent_bytes_promised;
    _Atomic uint64_t stress_allocations;
    uint64_t stress_pauses;
    uint64_t next_id, last_pause_end, last_collection_end, retry_stop_at, stop_back_off, sweeps_since_compaction;
} collector;

static inline cycle_phase collector_phase(const collector *gc)
{
    return (cycle_phase)load_relaxed(gc->cycle.phase);
}

static inline size_t collector_used_bytes(const collector *gc)
{
    return heap_tenured_bytes(&gc->heap) + young_used_bytes(&gc->young);
}

/* The bytes that have become old so far. */
static inline size_t collector_inflow(const collector *gc)
{
    return load_relaxed(gc->counters.promoted_bytes) + load_relaxed(gc->counters.born_old_bytes);
}

/* Without the large objects that the next young pause will probably free. */
static inline size_t collector_lasting_bytes(const collector *gc)
{
    return less_or_zero(heap_tenured_bytes(&gc->heap), young_large_new_bytes(&gc->heap));
}
