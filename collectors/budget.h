/* Applies the policies to the heap as it is. All of this needs the world's lock. */
#ifndef LULL_COLLECTORS_BUDGET_H
#define LULL_COLLECTORS_BUDGET_H

#include "collectors/collector.h"

void budget_init(collector *gc);
/* Decides how much may be allocated until the next pause, and when the next cycle starts. */
void budget_renew(collector *gc, bool after_full_pause);
/* Grows the heap to suit the live data that a marking has found. */
void budget_fit_live(collector *gc, size_t live_bytes);
void budget_grow(collector *gc, size_t capacity);
/* After a young pause, under adaptive sizing. Returns the decision, for the log. */
sizing_decision budget_adapt(collector *gc);

pause_goal budget_goal(const collector *gc);
/* What can still become old before the heap's present size is used up. */
size_t budget_old_room(const collector *gc);
/* The free regions and holes, whatever the heap's present size. */
size_t budget_copy_room(const collector *gc);
/* Free regions to keep for eden, and for objects that fit no hole. Getting more takes a whole cycle. */
size_t budget_region_reserve(const collector *gc);

static inline size_t budget_old_capacity(const collector *gc)
{
    return less_or_zero(PEEK(gc->budget.capacity), PEEK(gc->budget.young_bytes));
}

#endif
