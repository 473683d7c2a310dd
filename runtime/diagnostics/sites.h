/* Allocation sites: the stacks that have been sampled, and the sampled objects and handles that may still be in use.
 *
 * A sampled object is the subject of a weak reference that no lull_weak owns, so collections follow and clear it as
 * they do any other. The table changes only under the weak table's lock, in a no-safepoint section, so a fork and a
 * snapshot both find it whole. */
#pragma once

#include "collectors/inspection/snapshot.h"

#define SITE_LIST_BYTES (8 * MIB)

enum { MOST_FRAMES = 64, SITE_BUCKETS = 1 << 13 };
typedef enum site_measure { SITE_OBJECTS, SITE_BYTES, SITE_HANDLES, SITE_MEASURES } site_measure;

typedef struct call_stack {
    uint32_t depth;
    uintptr_t frames[MOST_FRAMES]; /* addresses inside the calls, the innermost first */
} call_stack;

/* How much of each measure a sample stands for. */
typedef struct sample_weight {
    float of[SITE_MEASURES];
} sample_weight;

typedef struct site {
    uint32_t next, depth; /* `next` is in its bucket, as an offset in the list */
    double allocated[SITE_MEASURES];
    double in_use[SITE_MEASURES]; /* only in a snapshot's answer */
    uintptr_t frames[];
} site;

/* The sites lie one after another. The first has no frames, and takes the samples for whose stacks there is no room. */
typedef struct site_list {
    size_t used_bytes;
    uint64_t unfollowed; /* samples that found a table full, and so never count as in use */
    _Alignas(site) char bytes[SITE_LIST_BYTES];
} site_list;

static inline size_t site_bytes(uint32_t depth)
{
    return sizeof(site) + depth * sizeof(uintptr_t);
}

#define FOR_EACH_SITE(each, list)                                                                 \
    for (site *each = (site *)(list)->bytes; (char *)(each) < (list)->bytes + (list)->used_bytes; \
         (each) = (site *)((char *)(each) + site_bytes((each)->depth)))

/* With the instance's lock, while no thread is attached. On failure sets the last error. */
bool sites_start(const collector *gc);
void sites_stop(void);
size_t sites_bytes(void);

/* These three are for a running thread. */
void sites_add_object(collector *gc, mutator *self, const call_stack *stack, sample_weight weight, const void *object);
void sites_add_handle(collector *gc, mutator *self, const call_stack *stack, sample_weight weight,
                      const lull_handle *handle);
void sites_forget_handle(collector *gc, mutator *self, const lull_handle *handle);

/* The first sample of each chain of sampled handles. */
extern _Atomic uint32_t sites_of_handles[SITE_BUCKETS] __attribute__((visibility("hidden")));

HOT _Atomic uint32_t *sites_bucket_of(const lull_handle *handle)
{
    return &sites_of_handles[(uintptr_t)handle / sizeof *handle % SITE_BUCKETS];
}

/* If so, it needs sites_forget_handle before it is freed. relaxed: a handle is sampled before the program has it, and
 * its chain is never empty until then. */
HOT bool sites_may_have_handle(const lull_handle *handle)
{
    return load_relaxed(*sites_bucket_of(handle)) != 0;
}

/* A job whose answer is a site_list, in which only what is reachable counts as in use. */
snapshot_job sites_tally;
