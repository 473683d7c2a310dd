/* The command line. */
#ifndef LULL_STRESS_ARGUMENTS_H
#define LULL_STRESS_ARGUMENTS_H

#include "trial.h"

enum { HARNESS_COUNT = 16, EXIT_USAGE = 2 };

typedef struct arguments {
    const harness *harnesses[HARNESS_COUNT];
    size_t harness_count;
    trial common; /* all but the harness */
    bool all_collectors, timeline, json;
} arguments;

/* Exits after `list`, --help or a bad argument. */
arguments arguments_parse(int count, char **words);

#endif
