/* Creating and joining threads. An argument or a result may point anywhere, so each is held as an ambiguous root. */
#include "runtime/core/visit.h"
#include "runtime/libc/exports.h"
#include "runtime/objects/handles.h"
#include "safepoint/signals.h"
#include "safepoint/thread_name.h"
#include "support/memcheck.h"
#include "support/metadata.h"
#include "support/os_thread.h"

#include <semaphore.h>
#include <threads.h>

/* The first in the search order, which may be a sanitizer's, whatever include/lull/libc.h makes of the name. */
__typeof__(pthread_create) first_pthread_create __asm__("pthread_create");

/* A C11 thread's routine returns an int, in the same register. */
typedef struct routine {
    void *(*start)(void *);
    void *argument;
    uint64_t blocked_in_name; /* inherited with the mask */
    bool is_c11;
} routine;

typedef struct launch {
    routine routine;
    pthread_t *thread;
    const pthread_attr_t *attributes;
    int failure;
    bool attached;
    sem_t running;
} launch;

/* What an ended thread leaves for its joiner. Its key is the thread, inverted so that it is no range of the program's.
 */
typedef struct held_result {
    root_range range; /* first, so that freeing the range frees the whole */
    uintptr_t words[];
} held_result;

static _Atomic uint64_t launches;
static _Atomic bool has_held_results;   /* relaxed: joining a thread orders it */
static __thread uint64_t launch_serial; /* 0 unless lull saw the thread start */

static bool is_joinable(void)
{
    pthread_attr_t attributes;
    int state = PTHREAD_CREATE_JOINABLE;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_JOINABLE;
}

static bool may_name_object(uintptr_t value)
{
    VISIT(gc);
    value = memcheck_defined(value);
    return gc && (heap_contains(&gc->heap, value) || direct_table_may_hold(&gc->direct, value));
}

/* Holds those of the words that point into the heap or a buffer, until the thread is joined. */
__attribute__((no_sanitize("address", "thread"))) static void hold_result(const uintptr_t *words, size_t count)
{
    mutator *self = mutator_current();
    attach_exit_callback = NULL;
    bool is_needed = false;
    for (size_t i = 0; self && i < count; i++)
        is_needed |= may_name_object(words[i]);
    if (!is_needed || !is_joinable())
        return;
    held_result *held = metadata_allocate(sizeof *held + count * WORD);
    if (!held)
        error_fatal("could not keep the result of thread \"%s\": %s", thread_name_own(self).text, error_last());
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (may_name_object(words[i]))
            held->words[kept++] = words[i];
    held->range = (root_range){
        .key = ~(uintptr_t)pthread_self(), .serial = launch_serial, .start = held->words, .bytes = kept * WORD};
    runtime_add_range(self, &held->range);
    store_relaxed(has_held_results, true);
    lull_keep_alive(words);
}

/* pthread_exit leaves its value in the thread's descriptor, which glibc keeps at the top of the thread's stack. */
static void hold_exit_value(UNUSED void *unused)
{
    const mutator *self = mutator_current();
    uintptr_t descriptor = (uintptr_t)pthread_self();
    if (self && attach_exit_callback)
        hold_result((const uintptr_t *)descriptor, (self->stack_high - descriptor) / WORD);
}

/* The last thread with this identifier has been joined, but its joiner may not have the result yet. */
static void take_over_identifier(void)
{
    if (!load_relaxed(has_held_results))
        return;
    VISIT_ATTACHED(gc);
    mutator *self = mutator_current();
    if (!self)
        return;
    no_safepoint_begin(self);
    root_tables_pass_key_on(&gc->roots, ~(uintptr_t)pthread_self(), launch_serial);
    no_safepoint_end(self);
}

static void *run_routine(routine job)
{
    uintptr_t result;
    attach_exit_callback = hold_exit_value; /* an exit from a fiber may skip the cleanup handler */
    pthread_cleanup_push(hold_exit_value, NULL);
    result = (uintptr_t)job.start(job.argument);
    pthread_cleanup_pop(0);
    result = job.is_c11 ? (uintptr_t)(int)result : result;
    hold_result(&result, 1);
    return (void *)result;
}

static void inherit_mask(const routine *job)
{
    signals_blocked_in_name = job->blocked_in_name;
    signals_settle_mask();
}

static void *run_attached(void *context)
{
    launch *order = context;
    attach_begin_transit();
    inherit_mask(&order->routine);
    bool attached = order->attached = lull_thread_attach(NULL) == 0;
    routine job = order->routine;
    launch_serial = add_relaxed(launches, 1) + 1;
    take_over_identifier();
    sem_post(&order->running);
    return attached ? run_routine(job) : NULL;
}

/* A routine on its way to a new thread. A few are static, because a thread's first free gives it an arena. */
typedef struct parcel {
    routine routine;
    _Atomic uint64_t serial;
    _Atomic int users; /* the thread and its creator. seq_cst, for simplicity */
    bool is_allocated;
} parcel;

static parcel *parcel_new(void)
{
    static parcel few[256];
    for (parcel *each = few; each < few + sizeof few / sizeof *few; each++) {
        if (!load_relaxed(each->users) && atomic_compare_exchange_strong(&each->users, &(int){0}, 2)) {
            store_relaxed(each->serial, 0);
            return each;
        }
    }
    parcel *fresh = malloc(sizeof *fresh);
    if (fresh)
        *fresh = (parcel){.users = 2, .is_allocated = true};
    return fresh;
}

/* Returns the thread's serial. Whoever comes first draws it: after the identifier is taken, and before any join. */
static uint64_t parcel_leave(parcel *used)
{
    atomic_compare_exchange_strong(&used->serial, &(uint64_t){0}, add_relaxed(launches, 1) + 1);
    uint64_t serial = load_relaxed(used->serial);
    bool is_allocated = used->is_allocated;
    if (atomic_fetch_sub(&used->users, 1) == 1 && is_allocated)
        free(used); /* NOLINT(clang-analyzer-unix.Malloc): it does not follow `is_allocated` */
    return serial;
}

static void *run_unattached(void *context)
{
    routine job = ((const parcel *)context)->routine;
    launch_serial = parcel_leave(context);
    inherit_mask(&job);
    /* seq_cst: INV-ADOPTED */
    if (atomic_load(&attach_is_for_life) && attach_begin_transit())
        runtime_enter_if_running("attach a new thread");
    take_over_identifier();
    return run_routine(job);
}

/* The order is on the creator's stack, which holds the argument until the thread has it. */
static void *create_and_await(void *context)
{
    launch *order = context;
    NO_CANCELLATION;
    order->routine.blocked_in_name = signals_blocked_in_name;
    sem_init(&order->running, 0, 0);
    os_creates_plain_thread = true;
    order->failure = first_pthread_create(order->thread, order->attributes, run_attached, order);
    os_creates_plain_thread = false;
    while (!order->failure && sem_wait(&order->running) != 0)
        continue;
    sem_destroy(&order->running);
    int state = PTHREAD_CREATE_JOINABLE;
    if (order->attributes)
        pthread_attr_getdetachstate(order->attributes, &state);
    if (!order->failure && !order->attached) {
        order->failure = EAGAIN;
        if (state == PTHREAD_CREATE_JOINABLE)
            pthread_join(*order->thread, NULL);
    }
    return NULL;
}

int lull_thread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    KEEP_ERRNO;
    mutator *self = runtime_enter("create a thread");
    if (!self)
        return EAGAIN;
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_setstacksize(&defaults, runtime_collector()->options.stack_bytes + os_thread_local_bytes());
    launch order = {.routine = {.start = start, .argument = argument},
                    .thread = thread,
                    .attributes = attributes ? attributes : &defaults};
    safe_call(self, create_and_await, &order);
    pthread_attr_destroy(&defaults);
    errno = order.failure;
    if (order.failure)
        error_set("Could not create and attach a thread (%m): raise the process's limits or lower -Xss.");
    return order.failure;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void __sanitizer_set_report_path(const char *path);

static int create(pthread_t *thread, const pthread_attr_t *attributes, routine job)
{
    KEEP_ERRNO;
    if (may_name_object((uintptr_t)job.argument)) {
        launch order = {.routine = job, .thread = thread, .attributes = attributes};
        runtime_call_unstoppable(create_and_await, &order);
        return order.failure;
    }
    parcel *copy = parcel_new();
    if (!copy)
        return EAGAIN;
    copy->routine = job;
    copy->routine.blocked_in_name = signals_blocked_in_name;
    os_creates_plain_thread = true;
    int failure = first_pthread_create(thread, attributes, run_unattached, copy);
    os_creates_plain_thread = false;
    parcel_leave(copy);
    if (failure)
        parcel_leave(copy); /* NOLINT(clang-analyzer-unix.Malloc): it had two users */
    return failure;
}

EXPORTED(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
         void *argument)
{
    /* A sanitizer that has come first has put its own start routine here, and nothing may run before that. */
    __typeof__(pthread_create) *volatile first = first_pthread_create;
    if (os_creates_plain_thread || (__sanitizer_set_report_path && first != own_pthread_create))
        return LIBC(pthread_create)(thread, attributes, start, argument);
    return create(thread, attributes, (routine){.start = start, .argument = argument});
}

LULL_API __typeof__(pthread_create) lull_pthread_create_;

int lull_pthread_create_(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    return create(thread, attributes, (routine){.start = start, .argument = argument});
}

EXPORTED(int, thrd_create, thrd_t *thread, thrd_start_t start, void *argument)
{
    routine job = {.start = (void *(*)(void *))(lull_function_ *)start, .argument = argument, .is_c11 = true};
    int failure = create(thread, NULL, job);
    return !failure ? thrd_success : failure == ENOMEM ? thrd_nomem : thrd_error;
}

typedef struct ended_thread {
    pthread_t thread;
    uint64_t last_serial; /* a new thread may get its identifier and end too, with a higher serial */
} ended_thread;

static void *drop_result(void *context)
{
    const ended_thread *ended = context;
    runtime_remove_range(~(uintptr_t)ended->thread, ended->last_serial);
    return NULL;
}

static int join(libc_call *call, pthread_t thread, void **result, word third, word fourth)
{
    if (mutator_current() && mutator_current()->waiting) /* lull_thread_join has called this, and does the rest */
        return (int)call(thread, result, third, fourth);
    ended_thread ended = {thread, load_relaxed(launches)};
    void *returned = NULL;
    int failure = (int)libc_wait(thread, (word)&returned, third, fourth, 0, 0, call);
    if (failure)
        return failure;
    const mutator *self = mutator_current();
    KEEP_ERRNO;
    if (load_relaxed(has_held_results) && ((self && !mutator_is_safe(self)) || may_name_object((uintptr_t)returned)))
        self ? lull_call_managed(drop_result, &ended) : drop_result(&ended); /* which attaches the new holder */
    if (result)
        *result = returned;
    return 0;
}

#define JOIN(name, count)                                                                                 \
    EXPORTED(int, name, pthread_t thread, void **result, word third, word fourth)                         \
    {                                                                                                     \
        return join(LIBC_WORDS(name), thread, result, (count) > 2 ? third : 0, (count) > 3 ? fourth : 0); \
    }

JOIN(pthread_join, 2)
JOIN(pthread_tryjoin_np, 2)
JOIN(pthread_timedjoin_np, 3)
JOIN(pthread_clockjoin_np, 4)

EXPORTED(int, pthread_detach, pthread_t thread)
{
    ended_thread ended = {thread, load_relaxed(launches)};
    int failure = LIBC(pthread_detach)(thread);
    if (!failure && load_relaxed(has_held_results)) {
        KEEP_ERRNO;
        VISIT_ATTACHED(gc);
        if (gc && mutator_current())
            lull_call_managed(drop_result, &ended);
    }
    return failure;
}

int lull_thread_join(pthread_t thread, void **result)
{
    /* By its name, for a sanitizer to see. */
    return join((libc_call *)(lull_function_ *)pthread_join, thread, result, 0, 0);
}
