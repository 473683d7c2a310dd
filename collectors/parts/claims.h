/* Which worker may forward a young region's objects without an atomic operation for each.
 *
 * INV-SOLE-CLAIM: while a worker forwards an object with plain stores, no other claims an object of that region.
 * The first worker to want a region owns it. It reads that anew for each object, inside a batch. A second worker marks
 * the region as contested and waits until the owner is between batches; from then on the region is shared, and all
 * claim its objects by compare-and-swap. Opening a batch and contesting are both sequentially consistent, so either the
 * second worker sees the open batch or the owner sees the contest. Nobody waits inside a batch of its own. */
#pragma once

#include "collectors/parts/workers.h"

/* A region's `claim`. The last two are added to the owner's worker id. */
enum { CLAIM_NONE, CLAIM_SHARED, CLAIM_OWNED = MAX_WORKERS, CLAIM_CONTESTED = 2 * MAX_WORKERS };

HOT void claims_open_batch(worker_pool *workers, unsigned worker_id)
{
    atomic_fetch_add_explicit(&workers->batches[worker_id].count, 1, memory_order_seq_cst); /* see above */
}

/* release: whoever has waited for this batch sees its forwarding addresses. */
HOT void claims_close_batch(worker_pool *workers, unsigned worker_id)
{
    atomic_store_explicit(&workers->batches[worker_id].count, load_relaxed(workers->batches[worker_id].count) + 1,
                          memory_order_release);
}

/* seq_cst: see above. It also acquires the former owner's stores from whoever made the region shared. */
HOT unsigned claims_read(const region *source)
{
    return atomic_load_explicit(&source->claim, memory_order_seq_cst);
}

/* Inside a batch: makes the region the caller's own, and returns true, or makes it shared. */
bool claims_settle(worker_pool *workers, unsigned worker_id, region *source);
