/* Why objects are alive: the path from a root to one object, or the commonest kinds of path to those of a type. */
#pragma once

#include "collectors/inspection/graph.h"

enum { MOST_STEPS = 64, MOST_PATHS = 5 };

/* One reference, or several in a row through the same field. */
typedef struct path_step {
    const layout *holder; /* null for the root's */
    const layout *type;
    uintptr_t object;
    uint32_t way;
    uint64_t references;
} path_step;

typedef struct root_path {
    root_kind kind;
    uintptr_t source;
    char thread[64];
    pid_t thread_id;
    size_t step_count; /* 0 if there is no path */
    uint64_t left_out; /* references, after half of MOST_STEPS */
    path_step steps[MOST_STEPS];
    uint64_t objects, bytes; /* that paths like this one lead to */
} root_path;

typedef struct type_paths {
    bool is_known;
    uint64_t objects, bytes;
    size_t count;
    root_path paths[MOST_PATHS]; /* the most bytes first */
} type_paths;

/* The question points into an object, and the answer is a root_path. */
snapshot_job paths_to_object;
/* The question is a type's name, and the answer is type_paths. */
snapshot_job paths_to_type;
