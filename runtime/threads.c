/* Creating and joining threads. An argument or a result may point anywhere, so each is held as an ambiguous root. */
#include "runtime/runtime.h"
#include "support/error.h"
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

/* A range of one word. Its key is the result itself, inverted so that it is no range of the program's. */
typedef struct held_result {
    root_range range; /* first, so that freeing the range frees the whole */
    void *result;
} held_result;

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

static void hold_result(void *result)
{
    mutator *self = mutator_current();
    if (!self || !heap_contains(&runtime_collector()->heap, (uintptr_t)result) || !is_joinable())
        return;
    held_result *held = metadata_allocate(sizeof *held);
    if (!held)
        error_fatal("could not keep the result of thread \"%s\": %s", self->name, error_last());
    *held = (held_result){{.key = ~(uintptr_t)result, .start = &held->result, .bytes = sizeof result}, result};
    runtime_add_range(self, &held->range);
}

static void *run_thread(void *context)
{
    launch *order = context;
    void *(*start)(void *) = order->start;
    bool attached = order->attached = lull_thread_attach(NULL) == 0;
    void *argument = order->argument;
    sem_post(&order->running);
    if (!attached)
        return NULL;
    void *result = start(argument);
    hold_result(result);
    return result;
}

/* The order is on the creator's stack, which holds the argument until the thread has it. */
static void *create_and_await(void *context)
{
    launch *order = context;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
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
    pthread_setcancelstate(cancel_state, NULL);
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
    void *returned = NULL;
    int failure = LULL_BLOCKING(pthread_join, thread, &returned);
    if (failure)
        return failure;
    const collector *gc = runtime_collector();
    if (gc && heap_contains(&gc->heap, (uintptr_t)returned))
        runtime_remove_range(~(uintptr_t)returned);
    if (result)
        *result = returned;
    return 0;
}
