/* When a concurrent cycle must start, and when allocating threads must help it. Times are nanoseconds. */
#pragma once

#include "collectors/policy/average.h"

typedef struct pacer {
    average inflow_rate;          /* bytes that become old */
    average mark_time;            /* the processor time of one marking */
    double mark_work, minor_work; /* of the last major and minor marking */
    double room_after_cycle;
} pacer;

void pacer_observe_inflow(pacer *pace, double bytes, double time);
void pacer_observe_cycle(pacer *pace, double mark_time, double mark_work, double room);
void pacer_observe_minor_cycle(pacer *pace, double mark_work, double room);

/* How much room the old generation must still have when marking starts. `step` is what one pause may promote. */
double pacer_reserve(const pacer *pace, double room, double step);
double pacer_expected_work(const pacer *pace, double old_bytes, bool is_minor);

/* Whether a phase that has done this share of its work is behind, having used `consumed` of its `runway` bytes. */
bool pacer_is_behind(double progress, double consumed, double runway);
/* The share of marking that is done. It stays below 1, because the expectation may be too low. */
double pacer_mark_progress(double work_done, double expected_work);
