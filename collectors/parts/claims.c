#include "collectors/parts/claims.h"

#include "support/schedule.h"

/* seq_cst: claims.h says why. It also pairs with claims_close_batch. */
static void await_batch_end(const workers *gang, unsigned owner)
{
    const _Atomic uint32_t *count = &gang->batches[owner].count;
    uint32_t seen = atomic_load_explicit(count, memory_order_seq_cst);
    for (unsigned turns = 0; seen % 2 && atomic_load_explicit(count, memory_order_seq_cst) == seen;)
        os_spin(&turns);
}

bool claims_settle(workers *gang, unsigned seat, region *source)
{
    for (;;) {
        uint16_t claim = (uint16_t)claims_read(source), owner = claim % MAX_WORKERS;
        if (claim == CLAIM_OWNED + seat || claim == CLAIM_SHARED)
            return claim != CLAIM_SHARED;
        SCHEDULE_POINT(CLAIMING);
        if (claim < CLAIM_CONTESTED) {
            uint16_t next = (uint16_t)(claim == CLAIM_NONE ? CLAIM_OWNED + seat : CLAIM_CONTESTED + (unsigned)owner);
            atomic_compare_exchange_strong(&source->claim, &claim, next); /* seq_cst: claims.h says why */
            continue;
        }
        claims_close_batch(gang, seat);
        await_batch_end(gang, owner);
        atomic_store_explicit(&source->claim, CLAIM_SHARED, memory_order_release); /* pairs with claims_read */
        claims_open_batch(gang, seat);
    }
}
