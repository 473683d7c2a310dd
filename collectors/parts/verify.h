/* The verifier. It checks every allocated object, reachable or not, with its own bitmaps and its own reading of the
 * layouts, and shares no tracing code with the parts that it checks. A failure is fatal. */
#pragma once

#include "collectors/parts/parts.h"

typedef struct verify_order {
    const char *moment;  /* for messages */
    bool marks_complete; /* INV-SNAPSHOT must hold */
    bool sets_complete;  /* the candidates' remembered sets have been built */
    bool log_is_fresh;   /* the pause has written the remembered log anew, so INV-LOGGED-ONCE must hold */
    bool is_swept;       /* the counts of old bytes agree with the bitmap */
} verify_order;

/* In a pause, after roots_retire_tlabs, while nobody sweeps. */
void verify_heap(const parts *parts, verify_order order);
/* The same moment: visits every object that has a header. */
void verify_visit_objects(const parts *parts, pin_visitor *visit, void *context);
