#include "collectors/policy/planner.h"

#include <math.h>

/* Of the target: what a pause may be planned to take at worst, and what an ordinary one should take. */
#define CEILING_SHARE 0.9
#define ORDINARY_SHARE 0.2
#define MIXED_SHARE 0.4
#define THRIFTY_SHARE 0.5 /* what an ordinary one may take for the sake of the time ratio */
/* Under a tight target, latency counts for more than the number of pauses: an ordinary one is this much shorter, down
 * to half. */
#define TIGHT_DISCOUNT 200e3
/* An ordinary pause does at least this many times its fixed cost in work, if the target allows. */
#define WORK_PER_FIXED_COST 3
/* Survival can jump. Eden is small enough for all of it to survive, in objects of this size, unless pauses would then
 * take more than this share of the time. To avoid that it takes a risk, and may be up to SURVIVAL_RISK times as large.
 */
#define SMALL_OBJECT_BYTES 48
#define TOLERABLE_OVERHEAD 0.02
#define SURVIVAL_RISK 8
/* That risk may cost one miss in this many pauses, and this many in a row. */
#define PAUSES_PER_MISS 200
#define MISSES_IN_HAND 2
/* Running time for each unit of time in pauses that no smaller eden would shorten. */
#define REST_PER_PAUSE 9
/* A byte that is promoted whole, until that has been timed; and the share of the target that such pauses may take. */
#define FIRST_WHOLE_COST 0.05
#define WHOLE_SHARE 0.3
#define DEVIATIONS 2.5
#define PEAK_DECAY 0.7
#define WEIGHT 0.25
#define SLOW_WEIGHT (1.0 / 16)

static double cost_per_byte(const planner *plan, double survival, double objects, double slots)
{
    return predictor_mean(&plan->model,
                          (pause_work){{[COST_BYTE] = survival, [COST_OBJECT] = objects, [COST_SLOT] = slots}});
}

static double roots_cost_per_byte(const planner *plan, double fiber_words, double pins)
{
    return predictor_mean(&plan->model, (pause_work){{[COST_FIBER_WORD] = fiber_words, [COST_PIN] = pins}});
}

static double usual_roots_cost(const planner *plan)
{
    return roots_cost_per_byte(plan, plan->fiber_words_per_byte.value, plan->pins_per_byte.value);
}

static double cost_if_all_survives(const planner *plan)
{
    return cost_per_byte(plan, 1, 1.0 / SMALL_OBJECT_BYTES, 0);
}

planner planner_new(void)
{
    planner plan = {
        .model = predictor_new(), .survival = {.value = 1}, .objects_per_byte = {.value = 1.0 / SMALL_OBJECT_BYTES}};
    plan.whole_cost.value = FIRST_WHOLE_COST;
    plan.misses_left = MISSES_IN_HAND;
    plan.peak_cost = cost_if_all_survives(&plan);
    return plan;
}

/* The median, because one late thread says nothing about the next stop. */
static void observe_fixed_time(planner *plan, double time)
{
    double *recent = plan->recent_fixed_times;
    recent[plan->pauses++ % PLANNER_RECENT] = time;
    size_t count = MIN(plan->pauses, PLANNER_RECENT);
    plan->fixed_time = 0;
    for (size_t i = 0; i < count; i++) {
        size_t no_shorter = 0;
        for (size_t other = 0; other < count; other++)
            no_shorter += recent[other] >= recent[i];
        if (no_shorter > MAX(count, 2) / 2)
            plan->fixed_time = MAX(plan->fixed_time, recent[i]);
    }
}

void planner_observe(planner *plan, const pause_sample *sample)
{
    pause_work all = sample->young_work;
    for (unsigned term = 0; term < COST_TERMS; term++)
        all.amounts[term] += sample->old_work.amounts[term];
    /* A miss that the work does not explain is the machine's, and a smaller eden would not have helped. */
    bool overreached = sample->duration > sample->target && sample->fixed_time < sample->target / 2 &&
                       2 * predictor_mean(&plan->model, all) > sample->target - sample->fixed_time;
    plan->misses_left = clamp(plan->misses_left + 1.0 / PAUSES_PER_MISS - overreached, -1, MISSES_IN_HAND);
    predictor_learn(&plan->model, all, sample->duration - sample->fixed_time);
    observe_fixed_time(plan, sample->fixed_time);
    plan->fixed_words = sample->fixed_words;
    if (sample->young_bytes < 64 * 1024) /* too little to tell what eden is like */
        return;

    const double *young = sample->young_work.amounts;
    double survival = young[COST_BYTE] / sample->young_bytes, objects = young[COST_OBJECT] / sample->young_bytes;
    average_add(&plan->survival, survival, WEIGHT);
    average_add(&plan->objects_per_byte, objects, WEIGHT);
    average_add(&plan->slots_per_byte, MIN(young[COST_SLOT] / sample->young_bytes, 2 * objects), WEIGHT);
    average_add(&plan->fiber_words_per_byte, young[COST_FIBER_WORD] / sample->young_bytes, WEIGHT);
    average_add(&plan->pins_per_byte, young[COST_PIN] / sample->young_bytes, WEIGHT);
    average_add(&plan->allocation_rate, sample->young_bytes / MAX(sample->time_since_last, 1), WEIGHT);
    average_add(&plan->young_bytes, sample->young_bytes, 2 * WEIGHT);
    average_add(&plan->running_time, sample->time_since_last, 2 * WEIGHT);
    average_add(&plan->duration, sample->duration, SLOW_WEIGHT);

    double cost = cost_per_byte(plan, survival, objects, plan->slots_per_byte.value) + usual_roots_cost(plan);
    plan->peak_cost = MAX(cost, plan->peak_cost * PEAK_DECAY);
    plan->densest_cost = MAX(cost, plan->densest_cost * (1 - SLOW_WEIGHT / 4));
    average_add(&plan->cost, cost, SLOW_WEIGHT);
    double excess = MAX(cost - plan->cost.value, 0);
    average_add(&plan->cost_variance, excess * excess, SLOW_WEIGHT);
}

void planner_observe_whole(planner *plan, const pause_sample *sample)
{
    if (sample->young_bytes < 64 * 1024)
        return;
    average_add(&plan->whole_cost, (sample->duration - sample->fixed_time) / sample->young_bytes, WEIGHT);
    average_add(&plan->whole_duration, sample->duration, WEIGHT);
}

static double fixed_cost(const planner *plan)
{
    return plan->fixed_time + plan->model.prices[COST_PAUSE];
}

bool planner_is_out_of_reach(const planner *plan, pause_goal goal)
{
    return plan->fixed_time > goal.target * CEILING_SHARE;
}

/* The time for work that grows with eden. If little of the target is left, tiny pauses would only miss it more often.
 */
static double affordable(const planner *plan, pause_goal goal)
{
    if (planner_is_out_of_reach(plan, goal))
        return WORK_PER_FIXED_COST * plan->fixed_time;
    double left = (goal.target * CEILING_SHARE - plan->fixed_time) / predictor_margin(&plan->model);
    return MAX(left - plan->model.prices[COST_PAUSE], goal.target / 4);
}

/* The young bytes at which pauses take a tenth of the time, if any size gets them that low. */
static double bytes_for_rest(const planner *plan, double fixed, double cost_of_byte)
{
    double bytes_per_paused = REST_PER_PAUSE * plan->young_bytes.value / MAX(plan->running_time.value, 1);
    return bytes_per_paused * fixed / MAX(1 - bytes_per_paused * cost_of_byte, 1e-6);
}

double planner_young_bytes(const planner *plan, pause_goal goal)
{
    /* By the spread and not the worst case: a structure that is being built fills a small eden, but not a large one. */
    double high = MIN(plan->cost.value + DEVIATIONS * sqrt(plan->cost_variance.value), plan->densest_cost);
    double spendable = affordable(plan, goal), safe = spendable / cost_if_all_survives(plan);
    double thrifty = plan->allocation_rate.value * plan->duration.value / TOLERABLE_OVERHEAD;
    double risk = plan->misses_left > 0 ? SURVIVAL_RISK : 1;
    /* Guarding against a jump is not worth more than a tenth of the time in fixed costs. */
    double guarded = MAX(clamp(thrifty, safe, risk * safe), bytes_for_rest(plan, plan->fixed_time, 0));
    double ceiling = MIN(spendable / MAX(MAX(high, plan->peak_cost), 1e-6), guarded);

    double usual =
        MAX(cost_per_byte(plan, plan->survival.value, plan->objects_per_byte.value, plan->slots_per_byte.value) +
                usual_roots_cost(plan),
            1e-6);
    double ordinary = goal.target * ORDINARY_SHARE;
    double preferred =
        MAX(ordinary - MIN(TIGHT_DISCOUNT, ordinary / 2), WORK_PER_FIXED_COST * fixed_cost(plan)) / usual;
    /* Short pauses are not worth much of the program's time. A larger eden gives objects longer to die, unless none
     * does or the time goes to pins. This settles where the ratio is met. */
    double dying =
        (1 - MIN(plan->survival.value, 1)) * (1 - roots_cost_per_byte(plan, 0, plan->pins_per_byte.value) / usual);
    double for_ratio = dying * plan->allocation_rate.value * plan->duration.value * goal.time_ratio;
    preferred = MAX(preferred, MIN(for_ratio, goal.target * THRIFTY_SHARE / usual));
    double bytes =
        MIN(preferred, planner_is_out_of_reach(plan, goal) ? bytes_for_rest(plan, fixed_cost(plan), usual) : ceiling);
    /* As in HotSpot, the interval wins: eden must last for the running time that one pause has to be followed by. */
    double rest = MIN(fixed_cost(plan) + bytes * usual, goal.target) * (goal.interval / goal.target - 1);
    return MAX(bytes, plan->allocation_rate.value * rest);
}

double planner_whole_bytes(const planner *plan, pause_goal goal)
{
    double thrifty = plan->allocation_rate.value * plan->whole_duration.value * goal.time_ratio;
    return MIN(thrifty, goal.target * WHOLE_SHARE / MAX(plan->whole_cost.value, FIRST_WHOLE_COST));
}

double planner_slot_limit(const planner *plan, pause_goal goal)
{
    return affordable(plan, goal) / 2 / plan->model.prices[COST_SLOT];
}

double planner_predict_young(const planner *plan, double young_bytes, double slots)
{
    return fixed_cost(plan) + usual_roots_cost(plan) * young_bytes +
           cost_per_byte(plan, plan->survival.value * young_bytes, plan->objects_per_byte.value * young_bytes, slots);
}

double planner_predict_whole(const planner *plan, double young_bytes)
{
    return plan->fixed_time + plan->whole_cost.value * young_bytes;
}

double planner_work_to_copy(const planner *plan, double young_bytes, double prediction)
{
    return prediction - fixed_cost(plan) -
           plan->model.prices[COST_FIBER_WORD] * plan->fiber_words_per_byte.value * young_bytes;
}

double planner_predict_region(const planner *plan, double live_bytes, double objects, double slots)
{
    return predictor_mean(&plan->model,
                          (pause_work){{[COST_BYTE] = live_bytes, [COST_OLD_OBJECT] = objects, [COST_SLOT] = slots}});
}

double planner_old_budget(const planner *plan, pause_goal goal, double young_prediction)
{
    /* Where the fixed costs take that share, a pause for each region would pay them over and over. */
    double usual = goal.target * MIN(MIXED_SHARE, CEILING_SHARE / predictor_margin(&plan->model));
    return MAX(usual, plan->fixed_time + MIN(plan->fixed_time, affordable(plan, goal))) - young_prediction;
}

unsigned planner_rank_region(const planner *plan, double region_bytes, double live_bytes, double objects)
{
    /* Any increasing function of cost per garbage byte would do; this one spreads the usual values out. */
    double cost = planner_predict_region(plan, live_bytes, objects, objects);
    return (unsigned)((PLANNER_RANKS - 1) * cost / (cost + MAX(region_bytes - live_bytes, 1) / 2));
}

bool planner_region_pays(double live, double usable_holes, region_need need)
{
    static const double fullest[] = {
        [NEED_NONE] = 0.2, [NEED_STEADY] = 0.5, [NEED_SOME] = 0.65, [NEED_URGENT] = 0.85, [NEED_CRITICAL] = 0.94};
    double wasted = 1 - live - usable_holes;
    return live <= fullest[need] || wasted > 0.3;
}
