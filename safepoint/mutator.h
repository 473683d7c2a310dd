/* An attached thread, and the registry of them all.
 *
 * The list changes only under the world's lock, so a pause walks it plainly. Anybody else walks it in an RCU read
 * section, and a record is freed only a grace period after it has left the list. A fork can catch liburcu
 * in any state, and its hooks are the program's to install, so a child uses a lock instead. */
#pragma once

#include "heap/young.h"
#include "support/chunks.h"
#include "support/side_stack.h"
#include "support/stripes.h"

#include <pthread.h>
#include <signal.h>
#include <urcu/list.h>

enum {
    MUTATOR_SAFE = 1,     /* it touches no reference, and its roots are on its stack */
    MUTATOR_SENDING = 2,  /* a leader is sending it the stop signal */
    MUTATOR_PENDING = 4,  /* the handler has not yet run for that signal */
    MUTATOR_RESTING = 8,  /* it has stayed safe since a young pause */
    MUTATOR_DORMANT = 16, /* see safepoint/dormancy.h */
};

/* A settled thread is a dormant one whose stack is not read either: see collectors/parts/settling.h. */
typedef enum thread_activity { THREAD_AWAKE, THREAD_DORMANT, THREAD_SETTLED } thread_activity;

/* What a safe thread leaves for the collector. */
typedef struct stack_view {
    const uintptr_t *pointer;
    const ucontext_t *interrupted; /* null unless the signal stopped it */
    void *fake_stack;              /* AddressSanitizer's, if the program has one; null for a parked stack */
    /* The frames that it has on another stack than the one that it has announced, if any. */
    const uintptr_t *detour;
    uintptr_t detour_high;
    struct _pthread_cleanup_buffer *guard; /* of a safe call on a fiber */
    bool is_blocking_call;                 /* the program's code goes on running */
} stack_view;

typedef enum wait_phase { NOT_WAITING, WAIT_BEGINNING, WAIT_BEGUN } wait_phase;

/* The innermost of the program's signal handlers. It may be stale, because a handler can leave by longjmp. */
typedef struct handler_frame {
    const ucontext_t *context;
    uintptr_t low, bytes;      /* of the alternate stack, if the thread has gone there */
    const uintptr_t *departed; /* what it needs of the stack that it came from; null if that is not known */
} handler_frame;

typedef struct mutator {
    lull_thread_ fast;
    _Atomic uint32_t state;
    struct cds_list_head stripe_link; /* among the awake or the dormant */
    struct world *world;

    /* Its own while it runs, and the collector's while it is stopped. */
    tlab tlab;
    uintptr_t open_limit; /* the inline path's limit, when nothing has emptied it */
    uintptr_t counted;    /* the cursor when `allocated_bytes` was last brought up to date */
    size_t tlab_bytes, bytes_since_pause;
    struct plain_caches *plain; /* null until it allocates plain memory */
    chunk *satb_buffer, *remembered;
    bool has_filled_buffer; /* and handed it over, so the collector may need this thread's help */
    _Atomic uint64_t allocated_bytes;

    stack_view stack;
    void *_Atomic fake_stack;            /* the view's, for those who ask outside a pause */
    uintptr_t stack_low, stack_high;     /* of its own stack */
    uintptr_t running_low, running_high; /* of the one that it has said it is on */
    struct lull_fiber *fiber;            /* null on its own stack */
    stack_view own_stack;                /* while it is on a fiber */
    char *const *stack_bottom;           /* see stacks_are_unannounced; null unless the program keeps one */
    volatile uintptr_t swapped_at;       /* its deepest frame, while it runs in a local array unannounced; else 0 */
    side_stack side;
    volatile wait_phase waiting; /* see safepoint/wait.h */
    handler_frame handler;
    bool exited_on_fiber;
    bool returning; /* to a stack whose bounds include the one that it leaves, so they do not show where it is */
    _Atomic uint32_t joined_rendezvous; /* the last hold that it has promised to keep */
    unsigned nesting;                   /* its brackets and calls, as runtime/core/nesting.c encodes them */

    /* The leader's. */
    bool has_ended;
    unsigned missed_stops, stripe;
    struct mutator *next_awaited, *next_interrupted;
    thread_activity activity;
    uintptr_t locals_low, locals_high; /* the thread-local storage in its stack's range, below its descriptor */
    bool has_idle_descriptor;          /* it is dormant, and that names no object */
    uint64_t whole_at;                 /* it is dormant, and its stacks had no guard page in this epoch of protection */
    uint32_t first_pin, *last_pin_link; /* the handles that have settled it, linked as a fiber's are */
    bool has_known_strays;              /* these two are the verifier's */
    uint64_t strays[8];

    pid_t id;
    void *thread_pointer;
    bool is_own;                /* one of lull's threads */
    pthread_t adopted;          /* 0 unless it was adopted. Its record is then a mapping by itself */
    char name[64];              /* see safepoint/thread_name.h */
    char first_system_name[16]; /* `name` equals it unless one was given */
    char system_name[16];       /* under the world's lock */
    struct cds_list_head link;
    struct mutator *next_retired, *next_roused;
} mutator;

/* The second also stands for any other reason to look again. */
typedef enum adoption { ADOPTED_NONE, ADOPTED_SOME, ADOPTION_FAILED } adoption;

typedef struct registry {
    struct cds_list_head mutators;
    _Atomic size_t count;
    _Atomic uint64_t departed_bytes; /* allocated by threads that have left */
    mutator *retired;
    size_t retired_count;
    size_t static_tls_bytes; /* 0 if it is not known */
    size_t own_count, adopted_count;
    /* Null unless every thread has to be known. Runs when those that are known have stopped, and adds others. On
     * failure it sets the last error. */
    adoption (*adopt)(struct world *world);
    unsigned failed_adoptions; /* in a row */

    stripes awake, dormant;
    size_t dealt;
    struct {
        mutator *_Atomic roused;  /* no longer dormant, but not yet listed as awake */
        mutator *interrupted;     /* as of roots_retire_tlabs: those whose view has a signal's context */
        uint32_t first_stale_pin; /* of threads that were settled */
    } in_stripe[STRIPES];
    _Atomic size_t roused_count, interrupted_count, unsettled_count; /* threads behind each of the three */
} registry;

#define FOR_EACH_MUTATOR(each, threads)                                           \
    for (mutator *each = cds_list_entry((threads)->mutators.next, mutator, link); \
         &(each)->link != &(threads)->mutators; (each) = cds_list_entry((each)->link.next, mutator, link))

/* What the inline paths see in a thread that is not attached: it has no room, so they take the slow path. */
extern lull_thread_ unattached_thread;

HOT mutator *mutator_current(void)
{
    return lull_thread_v1_ == &unattached_thread ? NULL : (mutator *)lull_thread_v1_;
}

/* Not for a pause to ask: a stopped thread clears the flag for a moment whenever it looks whether the stop is over. */
HOT bool mutator_is_safe(const mutator *thread)
{
    return load_relaxed(thread->state) & MUTATOR_SAFE;
}

/* Set before lull starts, for an embedder. A thread may then be on any stack, whose cold end the program keeps in
 * `*stack_bottom` by the time that a pause scans it. */
extern bool stacks_are_unannounced;

HOT bool mutator_runs_on(const mutator *thread, const void *frame)
{
    return ((uintptr_t)frame >= thread->running_low && (uintptr_t)frame < thread->running_high) ||
           stacks_are_unannounced;
}

HOT bool mutator_owns(const mutator *thread, const void *frame)
{
    return (uintptr_t)frame >= thread->stack_low && (uintptr_t)frame < thread->stack_high;
}

/* relaxed: an empty limit only sends the thread to the slow path. */
HOT void mutator_set_limit(mutator *thread, uintptr_t limit)
{
    __atomic_store_n(&thread->fast.limit, limit, __ATOMIC_RELAXED);
}

/* A safe record for the calling thread. On failure sets the last error. */
mutator *mutator_new(struct world *world, const char *name);
void mutator_rename(mutator *thread, const char *name);
/* mutator_runs_on for the calling thread, whose own stack may have grown beyond its known end. */
bool mutator_follow_stack(mutator *self, const void *frame);
void mutator_count_allocation(mutator *thread);
/* Gives up the rest of a stopped thread's TLAB, or of the caller's. Returns how many bytes that was. */
size_t mutator_retire_tlab(mutator *thread, heap *heap);
size_t mutator_retire_own_tlab(mutator *thread, heap *heap);

void registry_init(registry *threads);
/* These two need the world's lock. Removal may return a batch of records for registry_reclaim. */
void registry_add(registry *threads, mutator *thread);
mutator *registry_remove(registry *threads, mutator *thread);
/* Waits for a grace period, so the caller holds no lock and is not attached. */
void registry_reclaim(mutator *retired);
void registry_after_fork(void);
uint64_t registry_allocated_bytes(registry *threads);
