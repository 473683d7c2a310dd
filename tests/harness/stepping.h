/* Single-stepping a call, with pauses between its instructions that poison whatever they vacate.
 *
 * The stepped thread leads these pauses itself, from the trap's handler on an alternate stack, so a run is repeatable.
 * They see what a stop by signal would, except for the caller's frames: the caller keeps its objects in handles, and
 * one that the call hides moves. */
#ifndef LULL_TESTS_STEPPING_H
#define LULL_TESTS_STEPPING_H

#include "tests/harness/product.h"

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* Without the trap flag, or under a sanitizer's interceptors, a whole call is one step. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !__has_feature(address_sanitizer) && \
    !defined(UNDER_THREAD_SANITIZER)
#define CAN_STEP 1
#else
#define CAN_STEP 0
#endif

typedef enum pause_kind {
    KEEPING_YOUNG, /* young objects stay young, however many pauses they see */
    PROMOTING,     /* they all become old, in place if they are pinned */
    COMPACTING,
    STARTING_CYCLE, /* it promotes too, and the cycle runs on afterwards */
    PAUSE_KINDS
} pause_kind;

typedef uintptr_t stepped_function(void *first, void *second, size_t number);

typedef struct stepped_call {
    stepped_function *function;
    void *first, *second;
    size_t number;
    pause_kind kind;
    size_t pause_at;    /* the step that the first pause comes before */
    bool keeps_pausing; /* before every later step too */

    uintptr_t result;
    size_t pauses; /* none if the call had too few steps. An instruction of a busy section is no step */
} stepped_call;

/* start_heap with the options that stepping needs. */
void start_stepping_heap(int collector, const char *options);
void step_through(stepped_call *call);
/* The same pause outside a stepped call. It sees nothing of this thread, so that every object may move. */
void pause_unseen(pause_kind kind);

/* LULL_TEST_SWEEP, which asks for a longer run, or 1. */
size_t sweep_factor(void);

/* A handle to young plain bytes that begin at `page_offset`, a multiple of 8, with no other object near them. */
lull_handle *isolated_bytes_new(size_t bytes, size_t page_offset);

#endif
