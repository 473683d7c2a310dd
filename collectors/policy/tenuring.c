#include "collectors/policy/tenuring.h"

enum { PAUSES_AT_ONCE = 31, MOST_DOUBLINGS = 6, MEANINGFUL_BYTES = 16 * 1024 };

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

void tenuring_observe(tenuring_mode *tenuring, const tenuring_sample *sample)
{
    if (tenuring->pauses_at_once)
        tenuring->pauses_at_once--;
    else if (sample->survivor_bytes >= MAX(MEANINGFUL_BYTES, sample->young_bytes / 64) &&
             sample->survived_again_bytes > sample->survivor_bytes / 8 * 7)
        tenuring->pauses_at_once = PAUSES_AT_ONCE;

    bool all_survived =
        sample->young_bytes >= MEANINGFUL_BYTES && sample->survived_bytes > sample->young_bytes / 10 * 9;
    tenuring->pauses_all_survived = all_survived ? tenuring->pauses_all_survived + 1 : 0;
    /* The longer it has been so, the longer until the next test. */
    unsigned streak = tenuring->pauses_all_survived;
    tenuring->pauses_whole = tenuring_all_survives(tenuring) ? 1u << MIN(streak - 1, MOST_DOUBLINGS) : 0;
}
