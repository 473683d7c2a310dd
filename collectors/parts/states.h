/* The state of the cycle, of the published limits and of uncommitting. Plain fields belong to whoever holds the world's
 * lock. Atomic ones are written under it too, unless they are counts, and are read by anybody as hints or figures. */
#pragma once

#include "collectors/parts/phase_gate.h"
#include "support/thread_group.h"

#include <sys/resource.h>

/* collectors/phases/cycle.c writes it. */
typedef struct cycle {
    _Atomic uint32_t phase;
    _Atomic uint64_t started; /* cycles so far */
    uint64_t id, began, phase_began, stalls_before, stall_time_before;
    size_t old_bytes_before;
    bool is_minor;
    bool needs_major;                                    /* whoever waits for a cycle sets this */
    struct rusage usage_before;                          /* the present phase, for the log */
    _Atomic size_t inflow_before, runway, expected_work; /* the pace of the present phase */
    _Atomic uint64_t mark_time;
    /* What mutators tell it. */
    _Atomic size_t large_bytes_wanted;         /* allocated or asked for since the last choice of candidates */
    _Atomic size_t queued_bytes, served_bytes; /* totals of the large allocations that have had to wait */
    _Atomic bool urgent;                       /* an allocation is waiting */
    _Atomic size_t backlog;                    /* SATB buffers that marking has yet to catch up with */
} cycle;

/* collectors/phases/limits.c writes it. collectors/policy/ergonomics.h explains the fields. */
typedef struct published_limits {
    _Atomic uint64_t epoch, target; /* the first counts publications */
    _Atomic size_t capacity, survivor_capacity, eden_budget, large_budget, old_trigger_bytes, live_bytes;
    _Atomic unsigned tenuring_threshold;
    _Atomic bool starved, promotes_whole;
    _Atomic double promotion_share;
} published_limits;

/* collectors/control/uncommit.c and service.c write it. */
typedef struct uncommitter {
    uint64_t markings;          /* that it has seen end */
    uint64_t shrink_at;         /* 0 unless the live data is far below its peak */
    size_t touched_bytes;       /* the size that AlwaysPreTouch has been applied to */
    bool has_timer;             /* the service thread will shrink the heap at that time; else the next marking does */
    bool has_surplus;           /* the heap has shrunk, and the memory has not been returned */
    bool refuses_huge_pages;    /* since memory was last given back */
    size_t backed_bytes_left;   /* by that */
    _Atomic size_t wakes_above; /* the footprint at which an allocation wakes the service thread; 0 if it is awake */
} uncommitter;
