/* Finding the objects that ambiguous words may point to. */
#pragma once

#include "heap/direct_table.h"
#include "heap/locate.h"
#include "heap/young_finder.h"
#include "safepoint/fake_stack.h"
#include "safepoint/mutator.h"

enum { SCAN_LANES = 4 };

typedef struct word_range {
    const uintptr_t *next;
    size_t left;
} word_range;

typedef struct ambiguous_scan {
    const heap *heap;
    const direct_table *direct;
    unsigned properties; /* a region with none of these is of no interest */
    void (*visit)(void *context, uintptr_t object);
    void *context;
    size_t words; /* scanned so far */
    young_finder finder;
    bool knows_no_gap, has_met_gap; /* in the stacks of the thread that is being scanned */
    /* Leaves out what lies below a coroutine in a local array. The pause's own frames are there too, so a verifier
     * would find words that the collector's scan never saw. */
    bool is_repeatable;
    /* While this is set, ranges may be left unfinished until scan_finish. A cold stack is a few scattered pages, so
     * reading several side by side overlaps their misses. */
    bool interleaves;
    unsigned lane_count;
    word_range lanes[SCAN_LANES];
} ambiguous_scan;

void scan_range(ambiguous_scan *scan, const void *start, size_t bytes);
/* The same as range_visitors. The second is for the program's own memory, which may have guard pages. */
void scan_between(void *scan, uintptr_t start, uintptr_t end);
void scan_guarded(void *context, uintptr_t start, uintptr_t end);
void scan_finish(ambiguous_scan *scan);
void scan_stack(ambiguous_scan *scan, const stack_view *stack, uintptr_t high);
/* Of the stack that a stopped thread is on; 0 if that is unknown. */
uintptr_t stack_cold_end(const mutator *thread);
/* Starts fetching a stack that will be scanned next. */
void scan_prefetch(const stack_view *stack);
bool scan_descriptor_may_name_object(const ambiguous_scan *scan, const mutator *thread);
/* The registers of a stopped thread, the stack that it is on, and its own. Thread-locals are left out unless plain
 * memory is in use. */
void scan_thread(ambiguous_scan *scan, const mutator *thread);

void *stack_current_fake(void);
