/* Meeting a pause target: how large eden may be, and which old regions a pause can afford. Times are nanoseconds. */
#pragma once

#include "collectors/policy/predictor.h"

typedef struct pause_goal {
    double target;
    double interval;   /* in which pauses should take no more than the target; 0 if there is none */
    double time_ratio; /* the running time wanted for each unit of time in pauses, if the target allows */
} pause_goal;

typedef struct pause_sample {
    double young_bytes; /* before the pause */
    pause_work young_work, old_work;
    double duration, target, time_since_last;
    double fixed_time, fixed_words; /* the part of the duration for stopping threads and reading their stacks */
} pause_sample;

enum { PLANNER_RECENT = 5 };

typedef struct planner {
    predictor model;
    average survival, objects_per_byte, slots_per_byte, fiber_words_per_byte, pins_per_byte; /* for each young byte */
    average cost, cost_variance;    /* of a young byte, over many pauses; the variance counts only the dearer ones */
    double peak_cost, densest_cost; /* its highest values, which fall quickly and slowly */
    average allocation_rate, duration;
    average whole_cost, whole_duration; /* of a young byte that is promoted without tracing, and of such a pause */
    average young_bytes, running_time;  /* their ratio forgets a burst sooner than the rate does */
    double fixed_time, fixed_words;     /* the median of the recent times, and the latest words */
    double recent_fixed_times[PLANNER_RECENT];
    size_t pauses;
    double misses_left;
} planner;

planner planner_new(void);
void planner_observe(planner *plan, const pause_sample *sample);
/* For a pause that promoted the young regions whole. */
void planner_observe_whole(planner *plan, const pause_sample *sample);

/* Whether what no size of eden changes misses the target by itself. Pauses are then kept to a tenth of the time. */
bool planner_is_out_of_reach(const planner *plan, pause_goal goal);
/* The young bytes at which the next pause should come. */
double planner_young_bytes(const planner *plan, pause_goal goal);
/* The same for a pause that will promote them whole, as far as the time ratio asks for. */
double planner_whole_bytes(const planner *plan, pause_goal goal);
/* The length of the remembered log at which it should come anyway. */
double planner_slot_limit(const planner *plan, pause_goal goal);
double planner_predict_young(const planner *plan, double young_bytes, double slots);
double planner_predict_whole(const planner *plan, double young_bytes);
/* The part of a prediction that is left when the stacks have been read. */
double planner_work_to_copy(const planner *plan, double young_bytes, double prediction);
double planner_predict_region(const planner *plan, double live_bytes, double objects, double slots);
/* The time that a pause with this young part can give to old regions. */
double planner_old_budget(const planner *plan, pause_goal goal, double young_prediction);

enum { PLANNER_RANKS = 64 };

/* Lower is better: more garbage for the predicted cost. */
unsigned planner_rank_region(const planner *plan, double region_bytes, double live_bytes, double objects);

/* NEED_STEADY: promotion takes whole regions, and would have to copy to use the holes.
 * NEED_CRITICAL: too few are left for eden and the evacuation reserve. */
typedef enum region_need { NEED_NONE, NEED_STEADY, NEED_SOME, NEED_URGENT, NEED_CRITICAL } region_need;

/* Whether evacuating a swept region pays, given how badly free regions are needed. All are shares of a region. */
bool planner_region_pays(double live, double usable_holes, region_need need);
