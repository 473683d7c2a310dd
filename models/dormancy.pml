/* Threads that a stop does not look at: INV-DORMANT of safepoint/dormancy.h.
 *
 * It stands for dormancy_begin, dormancy_end and dormancy_take_roused in safepoint/dormancy.c, try_to_leave in
 * safepoint/safe.c, and raise_stop and find_running in safepoint/world.c. handshake.pml has the signal and the sleeping.
 *
 * It checks that no thread touches a reference in a pause, that none is on the roused list twice, and that a running
 * thread is awake or roused.
 *
 * Broken variants:
 *   NO_ROUSE   a thread that finds the mark does not list itself
 *   WEAK_ROUSE its load of `stops` passes that push
 *   EARLY_TAKE the leader takes the roused threads before it raises `stops`
 *   BLIND_MARK a pause marks a thread without comparing its state */

#define SAFE 1
#define RESTING 8
#define DORMANT 16

byte stops;
byte state[THREADS] = SAFE;
bool awake[THREADS] = true;
bool roused[THREADS], buffered_push[THREADS], paused;

active [THREADS] proctype mutator()
{
end:
    do
    :: state[_pid] = state[_pid] & ~(SAFE | RESTING);
        if
        :: state[_pid] & DORMANT ->
            state[_pid] = state[_pid] & ~DORMANT;
#ifndef NO_ROUSE
            atomic { assert(!roused[_pid] && !buffered_push[_pid]); buffered_push[_pid] = true }
#endif
#ifndef WEAK_ROUSE
            !buffered_push[_pid]
#endif
        :: else
        fi;
        if
        :: !(stops & 1) -> assert(!paused && (awake[_pid] || roused[_pid] || buffered_push[_pid]))
        :: else
        fi;
        atomic { !buffered_push[_pid] -> state[_pid] = state[_pid] | SAFE }
    od
}

active [THREADS] proctype memory()
{
end:
    do
    :: atomic { buffered_push[_pid - THREADS] -> roused[_pid - THREADS] = true; buffered_push[_pid - THREADS] = false }
    od
}

inline take_roused()
{
    for (each : 0 .. THREADS - 1) {
        atomic { awake[each] = awake[each] || roused[each]; roused[each] = false }
    }
}

inline dormancy_begin()
{
    if
    :: atomic { state[each] == SAFE -> state[each] = SAFE | RESTING }
    :: state[each] == (SAFE | RESTING) ->
#ifdef BLIND_MARK
        state[each] = SAFE | DORMANT;
        awake[each] = false
#else
        if
        :: atomic { state[each] == (SAFE | RESTING) -> state[each] = SAFE | DORMANT } awake[each] = false
        :: else
        fi
#endif
    :: true /* it is looking whether the stop is over, or this is no young pause */
    fi
}

active proctype leader()
{
    byte round, each;
    for (round : 1 .. STOPS) {
#ifdef EARLY_TAKE
        take_roused();
        stops++;
#else
        stops++;
        take_roused();
#endif
        for (each : 0 .. THREADS - 1) {
            !awake[each] || state[each] & SAFE
        }
        paused = true;
        for (each : 0 .. THREADS - 1) {
            if
            :: awake[each] -> dormancy_begin()
            :: else
            fi
        }
        atomic { paused = false; stops++ }
    }
}
