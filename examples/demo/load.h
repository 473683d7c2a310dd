/* The demo's client. It checks every reply, and ends the demo with a message if one is wrong. */
#ifndef DEMO_LOAD_H
#define DEMO_LOAD_H

#include "server.h"

enum { KEYS = 50000, VALUE_BYTES = 400, PIPELINE = 16, MOST_CLIENTS = 4, INFO_BYTES = 4096 };

typedef struct load {
    double seconds;
    size_t batches;       /* of PIPELINE requests */
    double *milliseconds; /* from sending each batch to reading its last reply; sorted, from malloc */
} load;

/* Each client sends a batch of SET and GET requests for random keys, reads the replies, and goes round again. */
load load_run(const server *target, unsigned clients, double seconds);

void fetch_info(const server *target, char info[INFO_BYTES]);
double info_figure(const char *info, const char *name);

#endif
