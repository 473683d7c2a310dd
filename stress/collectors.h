/* The collectors that lull offers, and what each can be expected to do. */
#ifndef LULL_STRESS_COLLECTORS_H
#define LULL_STRESS_COLLECTORS_H

#include <stdbool.h>

typedef struct collector {
    const char *name, *options;
    bool marks_concurrently, has_mixed_pauses;
} collector;

enum { COLLECTOR_COUNT = 7 };
/* The default comes first. */
extern const collector collectors[COLLECTOR_COUNT];

/* The one that these options select, or NULL if they name none. */
const collector *collector_chosen_by(const char *options);

#endif
