/* Whether the next cycle is minor: one that keeps the marks of plain objects, and so frees only new ones. */
#pragma once

#include "support/basics.h"

typedef struct minor_cycles {
    unsigned count;          /* since the last major one */
    unsigned backoff, skips; /* major cycles between tries, and until the next */
    double major_bytes;      /* that the last major one kept */
    double bytes, work;      /* kept and done, summed over that one and those since */
} minor_cycles;

typedef struct cycle_outcome {
    bool was_minor;
    double kept_bytes, mark_work, capacity;
} cycle_outcome;

/* Whether the next one should be minor. At most `most` are in a row. */
bool minor_cycles_observe(minor_cycles *self, cycle_outcome last, unsigned most);
