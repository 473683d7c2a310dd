#include "collectors/telemetry/time_spent.h"

time_spent miss_time_of_scavenge(const scavenge_result *result, const predictor *model)
{
    const scavenge_tally *tally = &result->tally;
    double slots = predictor_mean(model, (pause_work){{[COST_SLOT] = (double)tally->slots}});
    double copies =
        predictor_mean(model, (pause_work){{[COST_BYTE] = (double)(tally->young_bytes + tally->old_bytes),
                                            [COST_OBJECT] = (double)(tally->young_objects + tally->failed_objects),
                                            [COST_OLD_OBJECT] = (double)tally->old_objects}});
    time_spent spent = {0};
    spent.on[MISS_SLOTS] = slots > 0 ? (uint64_t)((double)result->copy_time * slots / (slots + copies)) : 0;
    spent.on[MISS_COPYING] = less_or_zero(result->copy_time, spent.on[MISS_SLOTS]);
    /* A pause that promotes everything reads no stack, and does its promoting in that phase. */
    spent.on[tally->stack_words || !tally->promoted_bytes ? MISS_STACKS : MISS_COPYING] += result->roots_time;
    return spent;
}

miss_cause miss_largest_cause(time_spent *spent, uint64_t duration, miss_cause rest)
{
    for (miss_cause cause = 0; cause < MISS_CAUSES; cause++)
        duration = less_or_zero(duration, spent->on[cause]);
    spent->on[rest] += duration;
    miss_cause largest = rest;
    for (miss_cause cause = 0; cause < MISS_CAUSES; cause++)
        if (spent->on[cause] > spent->on[largest])
            largest = cause;
    return largest;
}
