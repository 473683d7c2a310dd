/* The gate between a cycle's concurrent work and whatever changes its phase or moves old objects.
 *
 * It is a shared lock that nobody waits to enter: a slice of work enters or gives up, and whoever closes the gate, with
 * the world's lock, waits for the slices inside to end. Its acquires and releases are those of such a lock. */
#pragma once

#include "support/basics.h"
#include "support/os.h"
#include "support/reentry.h"

#define GATE_IS_CLOSED ((uint32_t)1 << 31) /* the rest counts the slices inside */

typedef struct phase_gate {
    _Alignas(CACHE_LINE) _Atomic uint32_t state;
} phase_gate;

/* False if it is closed. */
static inline bool gate_enter(phase_gate *gate)
{
    reentry_forbid();
    for (uint32_t state = load_relaxed(gate->state); !(state & GATE_IS_CLOSED);)
        if (atomic_compare_exchange_weak_explicit(&gate->state, &state, state + 1, memory_order_acquire,
                                                  memory_order_relaxed))
            return CONTEXT_ENTER(IN_SLICE), true;
    reentry_allow();
    return false;
}

static inline void gate_leave(phase_gate *gate)
{
    CONTEXT_LEAVE(IN_SLICE);
    atomic_fetch_sub_explicit(&gate->state, 1, memory_order_release);
    reentry_allow();
}

/* False if it was closed already. */
static inline bool gate_close(phase_gate *gate)
{
    ASSERT_IN(WORLD_LOCKED);
    if (atomic_fetch_or_explicit(&gate->state, GATE_IS_CLOSED, memory_order_relaxed) & GATE_IS_CLOSED)
        return false;
    for (unsigned turns = 0; atomic_load_explicit(&gate->state, memory_order_acquire) != GATE_IS_CLOSED;)
        os_spin(&turns);
    return CONTEXT_ENTER(GATE_CLOSED), true;
}

/* False if it is closed or a slice is inside. */
static inline bool gate_try_close(phase_gate *gate)
{
    return atomic_compare_exchange_strong_explicit(&gate->state, &(uint32_t){0}, GATE_IS_CLOSED, memory_order_acquire,
                                                   memory_order_relaxed) &&
           (CONTEXT_ENTER(GATE_CLOSED), true);
}

static inline void gate_open(phase_gate *gate)
{
    CONTEXT_LEAVE(GATE_CLOSED);
    atomic_store_explicit(&gate->state, 0, memory_order_release);
}
