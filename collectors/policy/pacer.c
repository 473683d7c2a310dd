#include "collectors/policy/pacer.h"

/* Marking is given this many times its processor time, so that idle moments suffice where there are any. */
#define PATIENCE 6
/* What becomes old during a cycle survives it, so a cycle gets only a part of the room that the last one made. */
#define LARGEST_SHARE 0.25
#define SMALLEST_SHARE 0.1
/* The background threads' head start, as a share of the runway. */
#define HEAD_START 0.1

void pacer_observe_inflow(pacer *pace, double bytes, double time)
{
    /* Weighted by time, so that it follows about the last tenth of a second however often pauses come. */
    average_add(&pace->inflow_rate, bytes / MAX(time, 1), MIN(time / 1e8, 0.5));
}

void pacer_observe_cycle(pacer *pace, double mark_time, double mark_work, double room)
{
    average_add(&pace->mark_time, mark_time, 0.5);
    pace->mark_work = mark_work;
    pace->room_after_cycle = room;
}

void pacer_observe_minor_cycle(pacer *pace, double mark_work, double room)
{
    pace->minor_work = mark_work;
    pace->room_after_cycle = room;
}

double pacer_reserve(const pacer *pace, double room, double step)
{
    double whole = MAX(pace->room_after_cycle, room);
    double needed = pace->mark_time.samples ? pace->inflow_rate.value * pace->mark_time.value * PATIENCE : whole;
    return clamp(needed, whole * SMALLEST_SHARE, whole * LARGEST_SHARE) + MIN(2 * step, whole * LARGEST_SHARE);
}

double pacer_expected_work(const pacer *pace, double old_bytes, bool is_minor)
{
    double last = is_minor && pace->minor_work > 0 ? pace->minor_work : pace->mark_work;
    return last > 0 ? last * 1.1 : old_bytes / 64 + 1;
}

bool pacer_is_behind(double progress, double consumed, double runway)
{
    return progress * (1 - HEAD_START) + HEAD_START < consumed / MAX(runway, 1);
}

double pacer_mark_progress(double work_done, double expected_work)
{
    /* Past the expectation, each doubling of the work is taken to be half of what was left. */
    double share = work_done / expected_work;
    return share < 1 ? 0.75 * share : 1 - 0.25 / share;
}
