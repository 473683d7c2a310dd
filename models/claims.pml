/* Forwarding without a claim: INV-SOLE-CLAIM of collectors/parts/claims.h and INV-ONE-COPY of evacuate.c beside it.
 *
 * It stands for claims_open_batch, claims_close_batch, claims_settle, await_batch_end, drain and update_any_slot.
 *
 * Each worker visits VISITS slots, and may end its batch after any. A slot points to either of two objects, each in a
 * region of its own. It checks that no object is copied twice, and that nobody waits for ever.
 *
 * Broken variants:
 *   WEAK_OPEN     a worker's reading of a claim passes the opening of its batch
 *   WEAK_CLOSE    closing a batch does not release its forwarding addresses
 *   NO_WAIT       a contested region becomes shared at once
 *   WAIT_IN_BATCH a worker waits for an owner inside a batch of its own */

#define NONE 0
#define SHARED 1
#define OWNED 4
#define CONTESTED 8
#define BIT(object) (1 << (object))

byte claim[2], copies[2], batches[WORKERS];
byte forwarded; /* a bit for each object */

/* Store buffers. A worker sees its own. */
byte buffered_batches[WORKERS], buffered_forwarded[WORKERS];

inline drain_buffers_of(seat)
{
    if
    :: atomic { buffered_batches[seat] -> batches[seat]++; buffered_batches[seat]-- }
    :: atomic {
            buffered_forwarded[seat] -> forwarded = forwarded | buffered_forwarded[seat];
            buffered_forwarded[seat] = 0
        }
    fi
}

active proctype memory()
{
end:
    do
    :: drain_buffers_of(0)
    :: drain_buffers_of(1)
#if WORKERS > 2
    :: drain_buffers_of(2)
#endif
    od
}

inline claims_open_batch()
{
#ifdef WEAK_OPEN
    buffered_batches[self]++
#else
    atomic { !buffered_batches[self] -> batches[self]++ }
#endif
}

inline claims_close_batch()
{
#ifdef WEAK_CLOSE
    buffered_batches[self]++
#else
    atomic { !buffered_forwarded[self] -> buffered_batches[self]++ }
#endif
}

/* Leaves the claim in `seen`. */
inline claims_settle()
{
    do
    :: seen = claim[object];
        if
        :: seen == OWNED + self || seen == SHARED -> break
        :: seen != OWNED + self && seen != SHARED && seen < CONTESTED ->
            atomic {
                if
                :: claim[object] == seen -> claim[object] = (seen == NONE -> OWNED + self : CONTESTED + seen % OWNED)
                :: else
                fi;
                seen = 0
            }
        :: seen >= CONTESTED ->
#ifndef WAIT_IN_BATCH
            claims_close_batch();
#endif
#ifndef NO_WAIT
            count = batches[seen % OWNED];
            atomic { count % 2 == 0 || batches[seen % OWNED] != count -> count = 0 }
#endif
            atomic { claim[object] = SHARED; seen = 0 }
#ifndef WAIT_IN_BATCH
            claims_open_batch()
#endif
        fi
    od
}

inline copy_object()
{
    copies[object]++;
    assert(copies[object] == 1)
}

inline update_any_slot()
{
    if
    :: (forwarded | buffered_forwarded[self]) & BIT(object)
    :: else ->
        claims_settle();
        atomic {
            if
            :: seen != SHARED -> copy_object(); buffered_forwarded[self] = buffered_forwarded[self] | BIT(object)
            :: seen == SHARED && !((forwarded | buffered_forwarded[self]) & BIT(object)) ->
                forwarded = forwarded | BIT(object); /* claim_object */
                copy_object()
            :: else
            fi;
            seen = 0
        }
    fi
}

active [WORKERS] proctype worker()
{
    byte self = _pid - 1, visits, object, seen, count;
    claims_open_batch();
    do
    :: atomic { visits < VISITS -> visits++; select(object : 0 .. 1) }
        update_any_slot();
        if
        :: visits < VISITS -> claims_close_batch(); claims_open_batch()
        :: object = 0
        fi
    :: visits == VISITS -> break
    od;
    claims_close_batch()
}
