/* The live objects in the .heapsnapshot format of Chromium's developer tools. docs/leaks.md describes it. */
#ifndef LULL_COLLECTORS_INSPECTION_DUMP_H
#define LULL_COLLECTORS_INSPECTION_DUMP_H

#include "collectors/inspection/snapshot.h"

typedef struct dump_totals {
    uint64_t objects, file_bytes;
} dump_totals;

/* The question points to a descriptor, and the answer is dump_totals. */
snapshot_job dump_write;

#endif
