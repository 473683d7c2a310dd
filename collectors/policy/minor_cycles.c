#include "collectors/policy/minor_cycles.h"

#define BYTES_PER_FIXED_WORK 512 /* of the heap, for tracking its pages and sweeping it */

enum { LONGEST_BACKOFF = 16 };

/* Another minor cycle pays if it would make room more cheaply than the cycles since the last major one did, that one
 * included. It is expected to take the same work as the last, and to keep as much more. */
static bool pays(const minor_cycles *self, cycle_outcome last, double work)
{
    double growth = (last.kept_bytes - self->major_bytes) / self->count;
    double room = last.capacity - last.kept_bytes - growth;
    return room > (last.capacity - self->major_bytes) / 2 &&
           work * ((self->count + 1) * last.capacity - self->bytes) < 0.9 * self->work * room;
}

bool minor_cycles_observe(minor_cycles *self, cycle_outcome last, unsigned most)
{
    double work = last.mark_work + last.capacity / BYTES_PER_FIXED_WORK;
    if (!last.was_minor) {
        bool tries = !self->skips;
        *self = (minor_cycles){0, self->backoff, self->skips - !tries, last.kept_bytes, last.kept_bytes, work};
        return tries;
    }
    /* The first one is judged by what it did itself. */
    bool was_useless = !self->count && work * (last.capacity - self->major_bytes) >
                                           0.9 * self->work * (last.capacity - last.kept_bytes);
    if (!self->count)
        self->skips = self->backoff = was_useless ? MIN(2 * self->backoff + 2, LONGEST_BACKOFF) : 0;
    self->count++;
    self->bytes += last.kept_bytes;
    self->work += work;
    return !was_useless && self->count < most && pays(self, last, work);
}
