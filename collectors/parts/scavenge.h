/* The copying collector of young regions, and of the old ones that a mixed pause adds. */
#ifndef LULL_COLLECTORS_PARTS_SCAVENGE_H
#define LULL_COLLECTORS_PARTS_SCAVENGE_H

#include "collectors/parts/parts.h"

typedef struct scavenge_order {
    unsigned seats;
    bool wakes_workers;
    unsigned tenuring_threshold; /* objects of this age are promoted */
    size_t survivor_capacity;
    bool starts_marking;         /* grey the old objects that roots and survivors name */
    bool promotes_everything;    /* make the young regions old as they are, without tracing */
    bool has_candidates;         /* whose sets need the slots of whatever becomes old */
    const uint32_t *old_regions; /* candidates */
    size_t old_region_count;
} scavenge_order;

/* All fields are counts, so that workers' tallies can be added word by word. */
typedef struct scavenge_tally {
    size_t young_bytes, young_objects; /* copied out of young regions */
    size_t old_bytes, old_objects;     /* copied out of old ones */
    size_t promoted_bytes;
    size_t survived_again_bytes; /* of the young bytes, those that had survived before */
    size_t failed_objects;       /* for which there was no room */
    size_t slots, stack_words;
    size_t bytes_by_age[MAX_AGE + 1]; /* now in survivor regions */
} scavenge_tally;

typedef struct scavenge_result {
    scavenge_tally tally;
    unsigned seats_used;
    uint64_t roots_time, copy_time, finish_time;
} scavenge_result;

/* In a pause, after roots_retire_buffers. `scratch` has room for the index of every region. */
scavenge_result scavenge(const parts *parts, const scavenge_order *order, uint32_t *scratch);

#endif
