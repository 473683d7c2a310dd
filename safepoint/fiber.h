/* The stacks that the program has registered for its fibers.
 *
 * INV-FIBER-ROOTS: a fiber's objects are kept by the thread that runs it, by a scan of its parked stack, or by pins.
 * A fiber that has run lately is `listed`, and pauses scan it. One that stays parked from one young pause to the next
 * is settled: what its stack points to is pinned, and it leaves the list. Whoever resumes it, or writes into it, lists
 * it again before releasing the pins.
 *
 * A switch is announced before it happens. Until the thread is on the stack that it announced, it declines the signal,
 * unless it is on its own stack.
 *
 * INV-FIBER-EXIT: a thread that exits or is cancelled on a fiber keeps the objects of the code that it goes on to run.
 * glibc jumps unannounced to each cleanup handler, and then to the thread's own stack for its destructors. The first
 * call that needs to know where the thread is follows it there. The signal cannot tell this from a switch that has yet
 * to leave the thread's own stack, so it has both that stack and the fiber's scanned.
 *
 * Fibers change only in no-safepoint sections, and the lock is held only then, so a pause needs none. */
#pragma once

#include "safepoint/fake_stack.h"
#include "safepoint/mutator.h"

typedef enum fiber_state {
    FIBER_RUNNING,
    FIBER_PARKED,
    FIBER_RESTING,  /* a young pause has seen it parked */
    FIBER_RESTLESS, /* there were too few handles to settle it */
} fiber_state;

typedef struct lull_fiber {
    stack_view stack; /* while it is parked */
    uintptr_t low, high;
    _Atomic fiber_state state;
    _Atomic bool listed;
    bool has_own_switch;     /* the program may have laid out its stack, and not makecontext */
    _Atomic uint32_t wakers; /* threads that are releasing its pins; it is not settled meanwhile */
    uint32_t first_pin;      /* a handle's number, under the lock; 0 if there is none */
    fake_loan *loans;        /* used by whoever runs or frees it */
    unsigned stripe;
    struct cds_list_head listed_link, link;
} lull_fiber;

typedef struct fiber_table {
    pthread_mutex_t lock;
    stripes listed;
    size_t dealt;
    struct cds_list_head all;
    uint32_t *next_pins; /* for each handle */
} fiber_table;

void fiber_table_init(fiber_table *table, uint32_t *next_pins);
/* Frees the fibers that are still registered. */
void fiber_table_destroy(fiber_table *table);

/* These take the lock. The last two return the first of the fiber's pins, for the caller to free. */
void fiber_table_add(fiber_table *table, lull_fiber *fiber);
bool fiber_table_holds(fiber_table *table, uintptr_t address, bool if_running);
uint32_t fiber_table_list(fiber_table *table, lull_fiber *fiber);
uint32_t fiber_table_remove(fiber_table *table, lull_fiber *fiber);

/* With the world's lock: makes pauses scan the settled fibers again. */
void fiber_table_list_all(fiber_table *table);

/* Parks the stack that the thread is on, as `left`, and puts it on `to`, or on its own stack if that is null. */
void fiber_enter(mutator *thread, lull_fiber *to, stack_view left);
/* For a thread that has left its fiber for good without saying so: it is ending, or a fork has left it behind. */
void fiber_abandon(mutator *thread);
/* For the calling thread, in a no-safepoint section, which has jumped from its fiber to `frame`: puts it on the parked
 * stack that has the frame. False if there is none. */
bool fiber_follow_exit(fiber_table *table, mutator *self, const void *frame);
/* Makes a listed fiber count as newly parked, unless it runs. */
void fiber_stir(lull_fiber *fiber);
