#include "collectors/policy/tenuring.h"

#include <string.h>

enum { PAUSES_CAPPED = 31, PAUSES_WHOLE_BY_COST = 16, MOST_DOUBLINGS = 6, MEANINGFUL_BYTES = 16 * 1024 };

unsigned tenuring_threshold(const size_t bytes_by_age[AGES], size_t desired_bytes, unsigned maximum)
{
    size_t total = 0;
    for (unsigned age = 1; age < MIN(AGES, maximum); age++) {
        total += bytes_by_age[age];
        if (total > desired_bytes)
            return age;
    }
    return maximum;
}

/* Returns the lowest age from which the survivors have hardly died, or 0. */
static unsigned observe_ages(tenuring_mode *tenuring, const tenuring_sample *sample)
{
    size_t kept = 0, survived = 0, enough = MAX(MEANINGFUL_BYTES, sample->young_bytes / 64);
    unsigned lowest = 0;
    for (unsigned age = AGES - 1; age; age--) {
        kept += tenuring->kept_by_age[age];
        survived += sample->survived_by_age[age];
        if (kept >= enough && survived > kept / 8 * 7)
            lowest = age;
    }
    if (kept >= enough)
        tenuring->survivors_die = survived < kept / 3 * 2;
    memcpy(tenuring->kept_by_age, sample->kept_by_age, sizeof tenuring->kept_by_age);
    return lowest;
}

void tenuring_observe_whole(tenuring_mode *tenuring)
{
    tenuring->pauses_whole -= tenuring->pauses_whole != 0;
    memset(tenuring->kept_by_age, 0, sizeof tenuring->kept_by_age);
}

void tenuring_observe(tenuring_mode *tenuring, const tenuring_sample *sample)
{
    unsigned age = observe_ages(tenuring, sample);
    if (age && (!tenuring->pauses_capped || age <= tenuring->cap)) {
        tenuring->cap = age - 1;
        tenuring->pauses_capped = PAUSES_CAPPED;
    } else if (tenuring->pauses_capped) {
        tenuring->pauses_capped--;
    }

    size_t survived = 0;
    for (age = 0; age < AGES; age++)
        survived += sample->survived_by_age[age];
    bool all_survived = sample->young_bytes >= MEANINGFUL_BYTES && survived > sample->young_bytes / 10 * 9;
    tenuring->pauses_all_survived = all_survived ? tenuring->pauses_all_survived + 1 : 0;
    /* The longer it has been so, the longer until the next test. */
    unsigned streak = tenuring->pauses_all_survived;
    tenuring->pauses_whole = tenuring_all_survives(tenuring) ? 1u << MIN(streak - 1, MOST_DOUBLINGS) : 0;
}

void tenuring_weigh(tenuring_mode *tenuring, tenuring_costs costs)
{
    average_add(&tenuring->tracing_cost, costs.tracing, 1.0 / 32);
    /* After a cheap pause the next one is traced too, so the mean soon shows when the program has changed. */
    tenuring->whole_is_cheaper = MIN(costs.tracing, tenuring->tracing_cost.value) > MAX(costs.tolerable, costs.whole);
    if (tenuring->whole_is_cheaper)
        tenuring->pauses_whole = MAX(tenuring->pauses_whole, PAUSES_WHOLE_BY_COST);
}
