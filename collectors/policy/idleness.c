#include "collectors/policy/idleness.h"

#define LOOK_EVERY (3 * SECOND)
#define LIGHT_LOAD_PATIENCE (5 * SECOND)
#define IDLE_PATIENCE (60 * SECOND)
#define SMALLEST_GAIN (4 * MIB)

/* The rest after a collection, as multiples of its cost. */
enum { REST_AFTER_GROWTH = 20, REST = 100, MOST_DOUBLINGS = 16 };

static bool differs_much(size_t larger, size_t smaller)
{
    return larger > smaller + MAX(smaller / 4, SMALLEST_GAIN);
}

static bool has_grown(const idleness *self)
{
    return self->seen.footprint > self->floor && differs_much(self->seen.footprint, self->after.footprint);
}

/* Nothing tells when objects die. A program that runs may drop them at any time; one that does not allocate seldom
 * does. Collections that stop the program get rarer while they find nothing, and so do those of an idle one. */
static uint64_t due_at(const idleness *self)
{
    const idleness_sample *seen = &self->seen, *after = &self->after;
    if (self->wants_another)
        return after->now;
    if (has_grown(self))
        return after->now + REST_AFTER_GROWTH * self->cost;
    bool holds_much = seen->used_bytes > self->floor;
    uint64_t patience;
    if (seen->cleaners != after->cleaners || (holds_much && seen->allocated_bytes != after->allocated_bytes))
        patience = LIGHT_LOAD_PATIENCE << (self->is_concurrent ? 0 : self->fruitless);
    else if (holds_much)
        patience = IDLE_PATIENCE << self->fruitless;
    else
        return OS_FOREVER;
    return after->now + MAX(patience, REST * self->cost);
}

bool idleness_look(idleness *self, const idleness_sample *now, bool is_stirred)
{
    if (is_stirred && !self->is_watching) {
        self->is_watching = true;
        self->seen = *now;
    }
    if (now->now < idleness_next_look(self))
        return false;
    uint64_t bytes = less_or_zero(now->allocated_bytes, self->seen.allocated_bytes);
    bool is_busy = (double)bytes * SECOND > (double)QUIET_BYTES_PER_SECOND * (double)(now->now - self->seen.now);
    self->is_watching = (bytes && now->footprint > self->floor) || now->cleaners != self->seen.cleaners;
    self->seen = *now;
    if (is_busy) {
        self->fruitless = 0;
        self->wants_another = false;
    }
    return !is_busy && now->now >= due_at(self);
}

void idleness_after_collection(idleness *self, const idleness_sample *now, uint64_t cost)
{
    bool is_fruitful = has_grown(self) || differs_much(self->seen.used_bytes, now->used_bytes);
    /* A cycle takes young objects for roots, and a young pause old ones, so a dead structure can outlive one. */
    self->wants_another = is_fruitful && self->is_concurrent && now->footprint > 2 * SMALLEST_GAIN;
    self->fruitless = is_fruitful ? 0 : MIN(self->fruitless + 1, MOST_DOUBLINGS);
    self->cost = cost;
    self->seen = self->after = *now;
    self->is_watching = true;
}

uint64_t idleness_next_look(const idleness *self)
{
    return self->is_watching ? self->seen.now + LOOK_EVERY : due_at(self);
}
