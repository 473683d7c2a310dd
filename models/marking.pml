/* The end of concurrent marking: INV-MARKING-ENDS of collectors/phases/cycle.h and INV-SNAPSHOT of barriers/satb.h.
 *
 * It stands for do_slice and try_to_advance in collectors/control/concurrent.c, gate_enter in
 * collectors/parts/phase_gate.h, pause_remark in collectors/phases/cycle.c, mark_until in collectors/parts/mark.c,
 * mark_typed in tracer.c beside it, lull_store_slow_ in runtime/objects/store.c, and barrier_record and barrier_flush in
 * barriers/write_barrier.h.
 *
 * Marking starts on a list of three old objects, with the first one grey. Mutators overwrite any slot with anything.
 * It checks that all three are marked when marking ends, and that no marker works on afterwards. Queues and buffers
 * are sets. A stop waits only for no-safepoint sections, which is what handshake.pml shows.
 *
 * Broken variants:
 *   NO_LOG        the barrier does not log the overwritten value
 *   NO_FLUSH      remark leaves the threads' unfinished buffers
 *   SPLIT_BARRIER a stop falls between a store and its record
 *   OPEN_GATE     remark does not wait for the slices to end
 *   WEAK_GATE     leaving the gate does not release the work that the slice handed back
 *   NO_RETRY      remark ends marking although it ran out of time */

#define OBJECTS 3
#define BIT(object) (1 << (object)) /* object 0 is NULL */
#define EVERYTHING (BIT(1) | BIT(2) | BIT(3))
#define GATE_CLOSED 128

byte slot[OBJECTS + 1];
byte marks, grey = BIT(1);
byte overwritten[2];
byte open_sections, gate;
bool marking = true, stopped, world_lock;

/* A store buffer for each marker: the work that it has handed back, and that others cannot see yet. */
byte buffered_grey[2];

active proctype memory()
{
end:
    do
    :: atomic { buffered_grey[0] -> grey = grey | buffered_grey[0]; buffered_grey[0] = 0 }
    :: atomic { buffered_grey[1] -> grey = grey | buffered_grey[1]; buffered_grey[1] = 0 }
    od
}

proctype mutator(byte self)
{
    byte stores, holder, before;
    do
    :: atomic { stores < STORES && !stopped -> open_sections++; stores++; select(holder : 1 .. 2) }
        before = slot[holder];
        atomic {
            if
            :: slot[holder] = 0
            :: slot[holder] = OBJECTS
            fi;
            holder = 0
        }
#ifdef SPLIT_BARRIER
        open_sections--;
        atomic { !stopped -> open_sections++ }
#endif
        atomic {
#ifndef NO_LOG
            if
            :: marking && before && !(marks & BIT(before)) -> overwritten[self] = overwritten[self] | BIT(before)
            :: else
            fi;
#endif
            before = 0;
            open_sections--
        }
    :: atomic { overwritten[self] && !stopped -> grey = grey | overwritten[self]; overwritten[self] = 0 } /* full */
    :: break
    od
}

inline take_one(from)
{
    if
    :: from & BIT(1) -> item = 1
    :: from & BIT(2) -> item = 2
    :: from & BIT(3) -> item = 3
    fi;
    from = from & ~BIT(item)
}

/* The deadline can come after any item. */
inline mark_until()
{
    do
    :: atomic { !work && grey -> take_one(grey); work = BIT(item); item = 0 }
    :: atomic {
            take_one(work);
            assert(marking);
            if
            :: marks & BIT(item) -> item = 0
            :: else -> marks = marks | BIT(item)
            fi
        }
        atomic { work = (work | BIT(slot[item])) & EVERYTHING; item = 0 }
    :: atomic { buffered_grey[self] = buffered_grey[self] | work; work = 0 } break
    od
}

inline pause_remark()
{
    atomic { !open_sections -> stopped = true }
#ifndef NO_FLUSH
    atomic { grey = grey | overwritten[0] | overwritten[1]; overwritten[0] = 0; overwritten[1] = 0 }
#endif
    mark_until();
    atomic {
        if
#ifdef NO_RETRY
        :: true ->
#else
        :: !grey && !buffered_grey[self] -> /* a thread sees its own buffer */
#endif
            assert(marks == EVERYTHING);
            marking = false
        :: else
        fi
    }
    atomic { !buffered_grey[self] -> stopped = false }
}

inline try_to_advance()
{
    if
    :: atomic { !world_lock -> world_lock = true }
        if
#ifdef OPEN_GATE
        :: gate = gate | GATE_CLOSED;
#else
        :: gate -> skip
        :: atomic { !gate -> gate = GATE_CLOSED }
#endif
            if
            :: marking && !grey -> pause_remark()
            :: skip /* there is work, or a thread would not stop */
            fi;
            gate = gate & ~GATE_CLOSED
        fi;
        world_lock = false
    :: skip /* the gate or the lock looked taken */
    fi
}

/* A background thread, or a mutator that assists. Neither stops for a pause. */
proctype marker(byte self)
{
    byte work, item;
end:
    do
    :: atomic { !(gate & GATE_CLOSED) && marking -> gate++ }
        mark_until();
#ifndef WEAK_GATE
        !buffered_grey[self];
#endif
        gate--;
        try_to_advance() /* whatever it saw of the queue, which may be out of date */
    od
}

init
{
    atomic {
        slot[1] = 2;
        slot[2] = 3;
        run marker(0);
        run marker(1);
        run mutator(0);
#if MUTATORS > 1
        run mutator(1)
#endif
    }
}
