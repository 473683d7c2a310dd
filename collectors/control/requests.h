/* Collections that something other than a full heap asks for: lull_collect, direct memory, an idle process. */
#pragma once

#include "collectors/phases/pause.h"

typedef enum request_depth {
    REQUEST_YOUNG,
    REQUEST_START, /* of a cycle, if the collector is idle */
    REQUEST_CYCLE, /* begun after the call, up to the end of its sweep */
    REQUEST_FULL,  /* also what the last two are for a plan that has no cycle */
} request_depth;

typedef struct collection_request {
    collector *gc;
    young_reason reason;
    request_depth depth;
} collection_request;

/* These are for safe_call, or for threads that are not attached. */

/* Carries out a collection_request. Returns null if it was for a young pause or a start, which was not possible now. */
void *request_run(void *wanted);
/* lull_collect, given the collector. Returns null if the options disable it. */
void *request_explicit_collection(void *context);
