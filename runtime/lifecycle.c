/* Starting and stopping lull. */
#include "collectors/control/startup.h"
#include "runtime/commands/connection.h"
#include "runtime/core/command_thread.h"
#include "runtime/core/visit.h"
#include "runtime/diagnostics/debugger.h"
#include "runtime/diagnostics/heap_dump.h"
#include "runtime/diagnostics/leak_checker.h"
#include "runtime/diagnostics/listener.h"
#include "runtime/diagnostics/sites.h"
#include "runtime/fork.h"
#include "runtime/objects/out_of_memory.h"
#include "runtime/references/cleaners.h"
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
    sites_stop();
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

/* With the lock. The program can do without them. */
static void take_commands(const collector *gc)
{
    if (!gc->options.disable_attach && !command_thread_start(connection_serve))
        error_warn("lull-cmd cannot reach this process: %s", error_last());
}

static void *initialise(void *text)
{
    collector *gc = instance_lock();
    const char *environment = secure_getenv("LULL_OPTIONS");
    bool first = !gc, good;
    if (first) {
        gc = start(text, environment);
        good = gc && sites_start(gc);
    } else {
        machine_facts facts = collector_machine_facts(gc);
        good = options_compare(&gc->options, text, environment, &facts);
    }
    good = good && runtime_attach(gc, NULL);
    if (!good && first && gc)
        stop(gc);
    if (good && first) {
        debugger_announce(gc->world.signal);
        runtime_check_dump_path(gc);
        take_commands(gc);
    }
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
    if (!was_attached && mutator_is_safe(self)) /* it is running if it was adopted meanwhile */
        safe_leave(self);
    else if (was_attached && !mutator_is_safe(self))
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
    command_thread_stop();
    bool stopped_cleaners = cleaners_stop(gc);
    instance_lock();
    had_cleaners |= stopped_cleaners;
    if (--instance_closers == 0) {
        bool goes_on = !stop_if_unused(gc);
        if (goes_on)
            take_commands(gc);
        if (goes_on && had_cleaners && !cleaners_start_locked(gc))
            error_warn("%s", error_last());
        had_cleaners = false;
    }
    instance_unlock();
}

const char *lull_last_error(void)
{
    return error_last();
}
