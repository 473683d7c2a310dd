#include "collectors/parts/claims.h"

/* seq_cst: claims.h says why. It also pairs with claims_close_batch. */
static void await_batch_end(const worker_pool *workers, unsigned owner)
{
    const _Atomic uint32_t *count = &workers->batches[owner].count;
    uint32_t seen = atomic_load_explicit(count, memory_order_seq_cst);
    for (unsigned turns = 0; seen % 2 && atomic_load_explicit(count, memory_order_seq_cst) == seen;)
        os_spin(&turns);
}

bool claims_settle(worker_pool *workers, unsigned worker_id, region *source)
{
    for (;;) {
        uint16_t claim = (uint16_t)claims_read(source), owner = claim % MAX_WORKERS;
        if (claim == CLAIM_OWNED + worker_id || claim == CLAIM_SHARED)
            return claim != CLAIM_SHARED;
        SCHEDULE_POINT(CLAIMING);
        if (claim < CLAIM_CONTESTED) {
            uint16_t next =
                (uint16_t)(claim == CLAIM_NONE ? CLAIM_OWNED + worker_id : CLAIM_CONTESTED + (unsigned)owner);
            atomic_compare_exchange_strong(&source->claim, &claim, next); /* seq_cst: claims.h says why */
            continue;
        }
        claims_close_batch(workers, worker_id);
        await_batch_end(workers, owner);
        atomic_store_explicit(&source->claim, CLAIM_SHARED, memory_order_release); /* pairs with claims_read */
        claims_open_batch(workers, worker_id);
    }
}
