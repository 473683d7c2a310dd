/* The concurrent cycle: mark, remark, sweep and, if the plan mixes, cleanup and the rebuilding of remembered sets.
 *
 * Concurrent work is done in short slices, by background threads and by allocating threads that are safe meanwhile. A
 * slice holds no work when it ends and never waits for the world's lock. Young pauses ignore slices. Whatever else
 * changes the phase, or moves old objects, first closes the gate that slices pass through and sees it empty.
 *
 * INV-MARKING-ENDS: marking ends only with the gate closed, the world stopped, every thread's buffer of overwritten
 * references handed in, and the queue empty. */
#ifndef LULL_COLLECTORS_CYCLE_H
#define LULL_COLLECTORS_CYCLE_H

#include "collectors/collector.h"

/* On failure sets the last error. */
bool cycle_start_threads(collector *gc);
void cycle_stop_threads(collector *gc);

/* Does one slice, and moves on to the next phase if this one is over. Returns the time that the slice took, or 0 if
 * there was no work. The caller is safe or not attached. */
uint64_t cycle_work(collector *gc);
/* For other short work that must not meet a change of phase. False if the gate is closed. */
bool cycle_enter_gate(collector *gc);
void cycle_leave_gate(collector *gc);
/* Whether allocating threads should help. */
bool cycle_is_behind(const collector *gc);

static inline bool cycle_is_concurrent(const collector *gc)
{
    return collector_phase(gc) >= PHASE_MARKING && collector_phase(gc) <= PHASE_REBUILDING;
}

/* The rest need the world's lock. */

/* Waits for the slices to end. False if it was closed already. */
bool cycle_close_gate(collector *gc);
void cycle_open_gate(collector *gc);
/* For the pause that has started marking: one before the world resumes, and one after. */
void cycle_begin(collector *gc);
void cycle_announce(collector *gc);
/* A pause that only starts marking. */
void cycle_initial_mark(collector *gc);
/* In a pause. */
void cycle_end_mixing(collector *gc);
void cycle_abandon(collector *gc);

/* Between cycle.c, which has the phases, and slices.c, which runs them. */
bool cycle_has_work(const collector *gc);
void cycle_advance(collector *gc);
void cycle_call_threads(collector *gc);

#endif
