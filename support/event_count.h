/* An event count: sleeping until there may be work, with no lost wake-up.
 *
 * A waiter reads the count before it looks for work, and sleeps only while that is unchanged. Whoever makes work
 * signals afterwards. All accesses are seq_cst: either the signal sees the sleeper, or the sleeper sees the signal. */
#pragma once

#include "support/os.h"

#include <limits.h>

typedef struct event_count {
    _Atomic uint32_t count, sleepers;
} event_count;

static inline uint32_t event_count_read(const event_count *events)
{
    return atomic_load(&events->count);
}

/* May return early. */
static inline void event_count_wait(event_count *events, uint32_t seen, uint64_t timeout)
{
    atomic_fetch_add(&events->sleepers, 1);
    os_wait(&events->count, seen, timeout);
    atomic_fetch_sub(&events->sleepers, 1);
}

/* Wakes up to `count` sleepers. */
static inline void event_count_signal(event_count *events, int count)
{
    atomic_fetch_add(&events->count, 1);
    if (atomic_load(&events->sleepers))
        os_wake(&events->count, count);
}
