/* State that is split by processor, so that threads which run at the same time do not meet in it.
 *
 * A thread may change processors at any moment, so a shard still needs a lock or atomic operations. In return none
 * belongs to a thread: there are as few for 10,000 threads as for ten, and exits and forks need no care. */
#pragma once

#include "support/basics.h"

#include <sched.h>

enum { SHARDS = 64 };

/* Below `count`. */
static inline unsigned shard_current(unsigned count)
{
    return (unsigned)sched_getcpu() % count;
}

/* For a mask with a bit for each shard. */
#define FOR_EACH_SHARD_IN(shard, mask)                                                                \
    for (uint64_t left_ = (mask), shard; left_ && ((shard) = (uint64_t)__builtin_ctzll(left_), true); \
         left_ &= left_ - 1)

/* relaxed: the caller orders it. It writes only if the bit is new, so the mask's line stays shared. */
static inline void shard_mask_add(_Atomic uint64_t *mask, size_t shard)
{
    if (!(load_relaxed(*mask) >> shard & 1))
        atomic_fetch_or_explicit(mask, (uint64_t)1 << shard, memory_order_relaxed);
}
