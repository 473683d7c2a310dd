/* Calls from threads that are not attached, which may meet another thread's lull_shutdown.
 *
 * INV-VISIT: the collector is freed only when no thread is attached and none is visiting.
 * A visitor counts itself and then reads the collector; the shutdown withdraws the collector and then reads the count.
 * Both sides are sequentially consistent, so the visitor finds no collector or the shutdown waits for it.
 *
 * A guest is attached for one call. It is counted under the instance's lock, and the shutdown waits for the guests with
 * that lock, so no new one comes and none is mistaken for a thread that has stayed attached.
 *
 * Neither takes the instance's lock once it is counted, or runs the program's code, which includes writing to its
 * streams. So both waits end. An attached thread keeps lull running anyway, and is not counted. */
#pragma once

#include "runtime/core/attach.h"
#include "runtime/core/nesting.h"

typedef struct visit {
    collector *gc; /* null unless lull is running */
    bool is_counted;
    int cancel_state; /* a guest's */
} visit;

visit visit_begin_unattached(void);
visit guest_begin_unattached(void);
void guest_depart(int cancel_state);

HOT visit visit_begin(void)
{
    return LIKELY(mutator_current()) ? (visit){.gc = runtime_collector()} : visit_begin_unattached();
}

static inline void visit_end(const visit *ending)
{
    if (UNLIKELY(ending->is_counted))
        head_count_leave(&visitors);
}

HOT visit guest_begin(void)
{
    return LIKELY(mutator_current()) ? (visit){.gc = runtime_collector()} : guest_begin_unattached();
}

static inline void guest_end(const visit *ending)
{
    if (UNLIKELY(ending->is_counted))
        guest_depart(ending->cancel_state);
}

/* Declares `gc`, which is null or lasts until the enclosing block ends. */
#define VISIT(gc)                                                               \
    __attribute__((cleanup(visit_end))) const visit gc##_visit = visit_begin(); \
    collector *const gc = gc##_visit.gc

/* The same, with the thread attached meanwhile. If that fails, mutator_current is null and the last error is set. */
#define VISIT_ATTACHED(gc)                                                      \
    __attribute__((cleanup(guest_end))) const visit gc##_visit = guest_begin(); \
    collector *const gc = gc##_visit.gc

/* Whether lull is running and its heap has this address. */
static inline bool visit_finds_in_heap(const void *address)
{
    VISIT(gc);
    return gc && heap_contains(&gc->heap, (uintptr_t)address);
}
