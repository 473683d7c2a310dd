/* The live objects of a snapshot, each with the way by which it was first reached.
 *
 * The search is breadth-first, and exhausts the roots that last before it tries stacks, the caller's last of all. So a
 * path is the shortest from the kind of root that is most likely to be a leak. */
#pragma once

#include "collectors/inspection/plain_types.h"
#include "collectors/inspection/weak_index.h"

typedef enum root_kind {
    ROOT_PERMANENT,
    ROOT_HANDLE,
    ROOT_PIN,
    ROOT_GLOBAL,
    ROOT_THREAD_LOCAL,
    ROOT_RANGE,
    ROOT_FIBER,
    ROOT_THREAD,
    ROOT_CALLER,
    ROOT_KINDS
} root_kind;

/* A thread's stack or thread-locals, a parked fiber, a range, the globals, or all handles of one kind. Its roots are
 * [first, end). */
typedef struct root_group {
    root_kind kind;
    const mutator *thread;
    size_t first, end;
} root_group;

typedef struct graph_root {
    uintptr_t object;
    uintptr_t source; /* the handle, the fiber, the variable, or the start of the range */
    size_t group;
} graph_root;

/* A way from one object to another: the number of the holder's word, or one of these. */
#define LAST_WORD (UINT32_MAX - 3)
#define BY_WEAK (UINT32_MAX - 2)    /* to the target of a weak reference, or from a weak map to a key */
#define BY_MAPPING (UINT32_MAX - 1) /* to a weak map's value, from its key or from the map */
#define BY_ROOT UINT32_MAX

typedef struct graph_node {
    uintptr_t object;
    uint32_t holder; /* a node or, by BY_ROOT, a root */
    uint32_t way;
} graph_node;

typedef struct graph {
    const collector *gc;
    const heap *heap;
    GROWING(root_group) groups;
    GROWING(graph_root) roots;
    GROWING(graph_node) nodes; /* each after its holder */
    uint64_t *reached;         /* a bit for each word of the heap, set at the start of a live object */
    weak_index weak;
    bool *subject_was_scanned; /* for each entry of the weak table */
    bool is_traced;
    size_t scanned; /* nodes */
} graph;

/* The caller's own pointers to `asked`, an object or 0, count only if nothing else reaches it. */
graph graph_trace(const collector *gc, uintptr_t asked);

typedef void edge_visitor(void *context, uintptr_t target, uint32_t way);

/* Visits the live objects that this one refers to. */
void graph_visit_edges(const graph *live, uintptr_t object, edge_visitor *visit, void *context);
/* The end of the object's own bytes. */
uintptr_t graph_object_end(const graph *live, uintptr_t object);
/* What the object takes of the heap, and of direct memory. */
size_t graph_object_bytes(const graph *live, uintptr_t object);

static inline size_t graph_word_of(const graph *live, uintptr_t object)
{
    return (object - live->heap->start) / WORD;
}

static inline bool graph_has(const graph *live, uintptr_t object)
{
    return live->reached[graph_word_of(live, object) / 64] >> graph_word_of(live, object) % 64 & 1;
}

/* Where a way leaves its holder. */
typedef struct field_place {
    const layout *owner;  /* the holder's type, or that of its tail's elements */
    const field_run *run; /* one of the owner's, or null if the way is no field */
    size_t index;         /* in the run */
    bool in_tail;
    size_t element;
} field_place;

field_place field_place_of(const layout *holder, uint32_t way);

typedef struct type_tally {
    const layout *type;
    uint64_t objects, bytes;
} type_tally;

typedef struct type_tallies {
    type_tally of[INSPECTED_TYPES];
} type_tallies;

/* A job whose answer is type_tallies. */
snapshot_job graph_tally_types;
