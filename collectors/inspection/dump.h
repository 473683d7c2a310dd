/* The live objects in the .heapsnapshot format of Chromium's developer tools. docs/leaks.md describes it. */
#pragma once

#include "collectors/inspection/snapshot.h"

typedef struct dump_totals {
    uint64_t objects, file_bytes;
} dump_totals;

/* The question points to a `descriptor`, and the answer is dump_totals. */
snapshot_job dump_write;
