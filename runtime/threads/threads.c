/* Creating and joining threads. An argument or a result may point anywhere, so each is held as an ambiguous root. */
#include "runtime/core/visit.h"
#include "runtime/objects/handles.h"
#include "support/metadata.h"

#include <semaphore.h>

typedef struct launch {
    void *(*start)(void *);
    void *argument;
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
static __thread uint64_t launch_serial; /* 0 unless lull_thread_create made the thread */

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

static bool may_name_object(uintptr_t word)
{
    VISIT(gc);
    return gc && (heap_contains(&gc->heap, word) || direct_table_may_hold(&gc->direct, word));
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
        error_fatal("could not keep the result of thread \"%s\": %s", self->name, error_last());
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (may_name_object(words[i]))
            held->words[kept++] = words[i];
    held->range = (root_range){
        .key = ~(uintptr_t)pthread_self(), .serial = launch_serial, .start = held->words, .bytes = kept * WORD};
    runtime_add_range(self, &held->range);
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

static void *run_thread(void *context)
{
    launch *order = context;
    void *(*start)(void *) = order->start;
    bool attached = order->attached = lull_thread_attach(NULL) == 0;
    void *argument = order->argument;
    launch_serial = add_relaxed(launches, 1) + 1;
    sem_post(&order->running);
    if (!attached)
        return NULL;
    /* The last thread with this identifier has been joined, but its joiner may not have the result yet. */
    no_safepoint_begin(mutator_current());
    root_tables_pass_key_on(&runtime_collector()->roots, ~(uintptr_t)pthread_self(), launch_serial);
    no_safepoint_end(mutator_current());
    uintptr_t result;
    attach_exit_callback = hold_exit_value; /* an exit from a fiber may skip the cleanup handler */
    pthread_cleanup_push(hold_exit_value, NULL);
    result = (uintptr_t)start(argument);
    pthread_cleanup_pop(0);
    hold_result(&result, 1);
    return (void *)result;
}

/* The order is on the creator's stack, which holds the argument until the thread has it. */
static void *create_and_await(void *context)
{
    launch *order = context;
    NO_CANCELLATION;
    order->failure = pthread_create(order->thread, order->attributes, run_thread, order);
    while (!order->failure && sem_wait(&order->running) != 0)
        continue;
    int state = PTHREAD_CREATE_JOINABLE;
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
    pthread_attr_setstacksize(&defaults, runtime_collector()->options.stack_bytes);
    launch order = {
        .start = start, .argument = argument, .thread = thread, .attributes = attributes ? attributes : &defaults};
    sem_init(&order.running, 0, 0);
    safe_call(self, create_and_await, &order);
    sem_destroy(&order.running);
    pthread_attr_destroy(&defaults);
    errno = order.failure;
    if (order.failure)
        error_set("Could not create and attach a thread (%m): raise the process's limits or lower -Xss.");
    return order.failure;
}

int lull_thread_join(pthread_t thread, void **result)
{
    /* Once the join is over, a new thread may get this identifier and end too. Its serial is higher than this. */
    uint64_t last_serial = load_relaxed(launches);
    void *returned = NULL;
    int failure = LULL_BLOCKING(pthread_join, thread, &returned);
    if (failure)
        return failure;
    if (runtime_collector() && (mutator_current() || may_name_object((uintptr_t)returned)))
        runtime_remove_range(~(uintptr_t)thread, last_serial);
    if (result)
        *result = returned;
    return 0;
}
