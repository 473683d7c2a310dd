/* Starting, stopping and steering lull. */
#include "collectors/budget.h"
#include "collectors/demand.h"
#include "heap/types.h"
#include "runtime/operations.h"
#include "runtime/runtime.h"
#include "runtime/shortage.h"
#include "runtime/visit.h"
#include "runtime/weak_entries.h"
#include "support/error.h"

collector *_Atomic runtime_instance;

/* Taken only by threads that no pause waits for. */
static pthread_mutex_t lifecycle_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread int cancel_state_before;
static unsigned starts;
/* Threads in a last lull_shutdown, which waits for other threads without the lock. The last to leave frees. */
static unsigned closers;
static bool had_cleaners;

collector *runtime_hold(void)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_before);
    pthread_mutex_lock(&lifecycle_lock);
    return runtime_collector();
}

void runtime_release(void)
{
    pthread_mutex_unlock(&lifecycle_lock);
    pthread_setcancelstate(cancel_state_before, NULL);
}

bool runtime_is_closing(void)
{
    return closers && !starts;
}

static void stop(collector *gc)
{
    atomic_store(&runtime_instance, NULL); /* seq_cst: INV-VISIT */
    head_count_drain(&visitors);
    collector_free(gc);
    cleaners_forget();
    buffers_forget();
    shortage_forget();
    runtime_threads_stop();
}

static collector *start(const char *text, const char *environment)
{
    if (!runtime_threads_start())
        return NULL;
    runtime_inform_leak_checker();
    collector *gc = collector_new(text, environment);
    if (!gc)
        runtime_threads_stop();
    atomic_store_explicit(&runtime_instance, gc, memory_order_release); /* pairs with runtime_collector */
    return gc;
}

static void *initialise(void *text)
{
    collector *gc = runtime_hold();
    const char *environment = secure_getenv("LULL_OPTIONS");
    bool first = !gc, good;
    if (first) {
        gc = start(text, environment);
        good = gc != NULL;
    } else {
        machine_facts facts = collector_machine_facts(gc);
        good = options_compare(&gc->options, text, environment, &facts);
    }
    good = good && runtime_attach(gc, NULL);
    if (!good && first && gc)
        stop(gc);
    if (good && first)
        runtime_check_dump_path(gc);
    starts += good;
    runtime_release();
    return good ? gc : NULL;
}

int lull_init(const char *options)
{
    KEEP_ERRNO;
    bool was_attached = mutator_current() != NULL;
    if (!runtime_call_unstoppable(initialise, (void *)options))
        return -1;
    mutator *self = mutator_current();
    if (!was_attached)
        safe_leave(self);
    else if (!mutator_is_safe(self))
        nesting_open(self, NULL, true);
    return 0;
}

/* Returns non-null if that was the last start, and then takes the listeners. */
static void *count_shutdown(void *listeners)
{
    collector *gc = runtime_hold();
    bool last = starts && --starts == 0;
    closers += last;
    if (last)
        *(event_ring **)listeners = runtime_take_listeners(gc);
    runtime_release();
    return last ? gc : NULL;
}

/* With the lock. False if lull goes on. */
static bool stop_if_unused(collector *gc)
{
    if (starts)
        return false;
    head_count_drain(&guests);
    runtime_forget_ended_threads(gc);
    /* The lock waits for a thread that is half-way out. */
    world_lock(&gc->world);
    size_t others = PEEK(gc->world.threads.count);
    world_unlock(&gc->world);
    if (others)
        error_warn("lull_shutdown leaves lull running, because %zu other threads are still attached", others);
    else
        stop(gc);
    return !others;
}

void lull_shutdown(void)
{
    KEEP_ERRNO;
    event_ring *listeners = NULL;
    collector *gc = runtime_call_unstoppable(count_shutdown, &listeners);
    if (!gc) {
        if (mutator_current())
            nesting_close(mutator_current(), true);
        return;
    }
    runtime_detach();
    runtime_end_listeners(listeners);
    bool stopped_cleaners = cleaners_stop(gc);
    runtime_hold();
    had_cleaners |= stopped_cleaners;
    if (--closers == 0) {
        if (!stop_if_unused(gc) && had_cleaners && !cleaners_start_held(gc))
            error_warn("%s", error_last());
        had_cleaners = false;
    }
    runtime_release();
}

void runtime_forget_closers(void)
{
    closers = 0;
}

const char *lull_last_error(void)
{
    return error_last();
}

void lull_collect(void)
{
    KEEP_ERRNO;
    VISIT_ATTACHED(gc);
    mutator *self = mutator_current() ? runtime_enter("collect") : NULL;
    if (self && PEEK(gc->lacks_threads))
        safe_call(self, runtime_start_threads_after_fork, gc);
    if (self && safe_call(self, collect_explicitly, gc) && PEEK(gc->direct.bytes)) {
        entries_reap_all(gc, self);
        buffers_free_unwanted(gc, self);
    }
}

static void *change_option(void *text)
{
    collector *gc = runtime_hold();
    bool good = false;
    if (!gc) {
        error_set("lull is not running: call lull_init before lull_set_option.");
    } else {
        /* Opening a file can take long, so the world's lock is taken only afterwards. */
        static options changed;
        changed = gc->options;
        good = options_change(&changed, text) && log_open(&changed.log);
        if (good) {
            world_lock(&gc->world);
            gc->options.max_pause_millis = changed.max_pause_millis;
            gc->options.pause_interval_millis = changed.pause_interval_millis;
            gc->options.log = changed.log;
            budget_renew(gc, false);
            world_unlock(&gc->world);
        }
    }
    runtime_release();
    return good ? gc : NULL;
}

int lull_set_option(const char *option)
{
    KEEP_ERRNO;
    return runtime_call_unstoppable(change_option, (void *)option) ? 0 : -1;
}

void lull_type_register_(lull_type_ *type)
{
    types_register(type);
}
