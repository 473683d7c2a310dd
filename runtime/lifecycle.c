/* Starting, stopping and steering lull. */
#include "collectors/control/requests.h"
#include "collectors/control/startup.h"
#include "collectors/phases/limits.h"
#include "runtime/core/visit.h"
#include "runtime/diagnostics/heap_dump.h"
#include "runtime/diagnostics/leak_checker.h"
#include "runtime/diagnostics/listener.h"
#include "runtime/fork.h"
#include "runtime/objects/out_of_memory.h"
#include "runtime/references/cleaners.h"
#include "runtime/references/entries.h"
#include "support/log/log.h"
#include "support/options/options.h"
#include "support/os_thread.h"

static bool had_cleaners; /* the last lull_shutdown has stopped their thread */

/* Here, because a static link takes only the files that something refers to. */
__attribute__((constructor(101))) static void before_main(void)
{
    fork_register_handlers();
}

static void stop(collector *gc)
{
    atomic_store(&runtime_instance, NULL); /* seq_cst: INV-VISIT */
    head_count_drain(&visitors);
    collector_free(gc);
    shortage_forget();
    attach_stop();
}

static collector *start(const char *text, const char *environment)
{
    if (!attach_start())
        return NULL;
    runtime_inform_leak_checker();
    os_thread_adopt_scheduling();
    collector *gc = collector_new(text, environment);
    if (!gc)
        attach_stop();
    atomic_store_explicit(&runtime_instance, gc, memory_order_release); /* pairs with runtime_collector */
    return gc;
}

static void *initialise(void *text)
{
    collector *gc = instance_lock();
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
    instance_starts += good;
    instance_unlock();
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
    collector *gc = instance_lock();
    bool last = instance_starts && --instance_starts == 0;
    instance_closers += last;
    if (last)
        *(event_ring **)listeners = runtime_take_listeners(gc);
    instance_unlock();
    return last ? gc : NULL;
}

/* With the lock. False if lull goes on. */
static bool stop_if_unused(collector *gc)
{
    if (instance_starts)
        return false;
    head_count_drain(&guests);
    runtime_forget_ended_threads(gc);
    /* The lock waits for a thread that is half-way out. */
    world_lock(&gc->world);
    size_t others = load_relaxed(gc->world.threads.count);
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
    instance_lock();
    had_cleaners |= stopped_cleaners;
    if (--instance_closers == 0) {
        if (!stop_if_unused(gc) && had_cleaners && !cleaners_start_locked(gc))
            error_warn("%s", error_last());
        had_cleaners = false;
    }
    instance_unlock();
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
    if (self && load_relaxed(gc->lacks_threads))
        safe_call(self, collector_restart_threads, gc);
    if (self && safe_call(self, request_explicit_collection, gc) && load_relaxed(gc->direct.bytes)) {
        entries_reap_all(gc, self);
        entries_free_buffers(gc, self);
    }
}

static void *change_option(void *text)
{
    collector *gc = instance_lock();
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
            limits_renew(gc);
            world_unlock(&gc->world);
        }
    }
    instance_unlock();
    return good ? gc : NULL;
}

int lull_set_option(const char *option)
{
    KEEP_ERRNO;
    return runtime_call_unstoppable(change_option, (void *)option) ? 0 : -1;
}
