/* Stopping the world: INV-STOPPED and INV-QUIET-BLOCKING of safepoint/world.h.
 *
 * It stands for world_stop, chase, send_signal, abandon_stop, world_resume and world_sleep_through_stop in
 * safepoint/world.c, and become_safe, safe_enter, safe_leave and safe_on_signal in safepoint/safe.c.
 *
 * It checks that no thread touches a reference in a pause, that a pause sees all that a thread wrote and no half of a
 * barrier, that the signal never interrupts a declared call, and that nobody waits for ever.
 * The poll word is only a hint, so here a thread polls when it likes, or never.
 *
 * Broken variants:
 *   WEAK_STOP      the leader's loads pass its raising of `stops`
 *   WEAK_LEAVE     a thread's load of `stops` passes its leaving of the safe state
 *   WEAK_RESUME    the load of `sleepers` passes the resumption
 *   WEAK_ENTER     becoming safe does not release the thread's writes
 *   IGNORE_SECTION the handler stops a thread in a no-safepoint section
 *   IGNORE_SENDING a thread that becomes safe does not wait for the send to end
 *   SEND_ONCE      the handler leaves PENDING set, so a declined signal is not sent again */

#define SAFE 1
#define SENDING 2
#define PENDING 4

byte stops, sleepers;
byte state[THREADS];
bool no_safepoint[THREADS], paused;

/* The kernel. */
bool queued[THREADS], handling[THREADS], asleep[THREADS], in_declared_call[THREADS];

/* Store buffers: what has been written and is not yet visible. A fence waits until `memory` has drained them. */
byte buffered_stops;
bool buffered_leave[THREADS], buffered_writes[THREADS];

bool half_a_barrier[THREADS];

active proctype memory()
{
end:
    do
    :: atomic { buffered_stops -> stops++; buffered_stops-- }
    :: atomic { buffered_leave[0] -> state[0] = state[0] & ~SAFE; buffered_leave[0] = false }
    :: atomic { buffered_writes[0] -> buffered_writes[0] = false }
#if THREADS > 1
    :: atomic { buffered_leave[1] -> state[1] = state[1] & ~SAFE; buffered_leave[1] = false }
    :: atomic { buffered_writes[1] -> buffered_writes[1] = false }
#endif
    od
}

/* Entering the kernel delivers a queued signal, unless the handler is running and so has it masked. */
inline os_yield()
{
    !queued[self] || handling[self]
}

inline become_safe()
{
#ifndef WEAK_ENTER
    !buffered_writes[self];
#endif
    atomic {
        !buffered_leave[self] -> /* stores to one word stay in order */
        seen = state[self];
        state[self] = seen | SAFE
    }
    if
    :: seen ->
#ifndef IGNORE_SENDING
        !(state[self] & SENDING);
#endif
        os_yield()
    :: else
    fi;
    seen = 0
}

inline safe_enter()
{
    atomic { no_safepoint[self] = true; buffered_writes[self] = true } /* the view of its stack */
    become_safe();
    no_safepoint[self] = false
}

inline world_sleep_through_stop()
{
    sleepers++;
    atomic { asleep[self] = (stops == seen); seen = 0 }
    atomic { !asleep[self] -> sleepers-- }
}

inline safe_leave()
{
    no_safepoint[self] = true;
    do
    :: buffered_leave[self] = true;
#ifndef WEAK_LEAVE
        !buffered_leave[self];
#endif
        if
        :: !(stops & 1) -> break
        :: stops & 1
        fi;
        become_safe();
        do
        :: !(stops & 1) -> break /* also stands for spinning until then */
        :: atomic { stops & 1 -> seen = stops } world_sleep_through_stop()
        od
    od;
    no_safepoint[self] = false
}

inline touch_reference()
{
    atomic { assert(!paused); buffered_writes[self] = true }
}

proctype mutator(byte self) provided (!handling[self])
{
    byte seen;
    safe_leave();
    do
    :: touch_reference()
    :: no_safepoint[self] = true;
        half_a_barrier[self] = true;
        touch_reference();
        half_a_barrier[self] = false;
        no_safepoint[self] = false
    :: safe_enter();
        in_declared_call[self] = true;
        in_declared_call[self] = false;
        safe_leave()
    :: safe_enter(); break /* it detaches, or blocks for good */
    :: break               /* it runs on for good without a poll */
    od;
end:
    false
}

proctype safe_on_signal(byte self)
{
    byte seen;
end:
    do
    :: atomic {
            queued[self] -> assert(!in_declared_call[self]);
            queued[self] = false;
            handling[self] = true
        }
        atomic {
            !buffered_leave[self] -> seen = state[self];
#ifndef SEND_ONCE
            state[self] = seen & ~PENDING
#endif
        }
        if
#ifdef IGNORE_SECTION
        :: !(seen & SAFE) && stops & 1 ->
#else
        :: !(seen & SAFE) && !no_safepoint[self] && stops & 1 ->
#endif
            safe_enter();
            safe_leave()
        :: else
        fi;
        atomic { seen = 0; handling[self] = false }
    od
}

inline send_signal(thread)
{
    atomic { state[thread] == 0 -> state[thread] = SENDING | PENDING }
    queued[thread] = true;
    state[thread] = state[thread] & ~SENDING
}

inline chase(thread)
{
    if
    :: atomic { awaited[thread] && state[thread] & SAFE -> awaited[thread] = false }
    :: awaited[thread] && state[thread] == 0 -> /* it may become safe before the exchange */
        if
        :: send_signal(thread)
        :: state[thread] != 0
        fi
    fi
}

init
{
    byte round, each;
    bool awaited[2];
    atomic {
        for (each : 0 .. THREADS - 1) {
            state[each] = SAFE;
            run mutator(each);
            run safe_on_signal(each)
        }
    }
    for (round : 1 .. STOPS) {
        atomic { awaited[0] = true; awaited[1] = THREADS > 1; buffered_stops++ }
#ifndef WEAK_STOP
        !buffered_stops;
#endif
        do
        :: chase(0)
#if THREADS > 1
        :: chase(1)
#endif
        :: round < STOPS -> break /* abandoned; the last stop must succeed */
        :: !awaited[0] && !awaited[1] ->
            atomic {
                paused = true;
                for (each : 0 .. THREADS - 1) {
                    assert(!half_a_barrier[each]);
                    assert(!buffered_writes[each])
                }
                each = THREADS
            }
            break
        od;

        atomic { paused = false; buffered_stops++ }
#ifndef WEAK_RESUME
        !buffered_stops;
#endif
        if
        :: sleepers -> atomic { !buffered_stops -> asleep[0] = false; asleep[THREADS - 1] = false }
        :: else
        fi
    }
}
