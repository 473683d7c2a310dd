/* The concurrent cycle. cycle.c opens with its phases.
 *
 * Concurrent work is done in short slices, by background threads and by allocating threads that are safe meanwhile. A
 * slice holds no work when it ends and never waits for the world's lock. Young pauses ignore slices. Whatever else
 * changes the phase, or moves old objects, first closes the phase gate.
 *
 * INV-MARKING-ENDS: marking ends only with the gate closed, the world stopped, every SATB buffer handed in, and the
 * queue empty. */
#pragma once

#include "collectors/phases/pause.h"

/* Inside the gate: works on the phase until the deadline. Returns false if it found nothing to do. */
bool cycle_work_until(collector *gc, cycle_phase phase, uint64_t deadline);
bool cycle_has_work(const collector *gc);
/* Whether allocating threads should help. */
bool cycle_is_behind(const collector *gc);

/* The rest need the world's lock. */

/* When marking has no work left and the gate is closed: starts a round over the written pages or the weak maps, if one
 * is due. True if it is time for the remark. */
bool cycle_prepare_remark(collector *gc);
/* Ends the phase. It is idle, or has no work left and the gate is closed. */
void cycle_advance(collector *gc);
/* Before a young pause that would start a cycle: makes that a major one, unless allocation alone asks for it. */
void cycle_prepare(collector *gc, young_reason reason);
/* For a young pause that has started marking: one before the world resumes, and one after. */
void cycle_begin(collector *gc);
void cycle_announce(collector *gc);
/* In a pause: after the last mixed one, or to give the cycle up for a full one. */
void cycle_end(collector *gc);
