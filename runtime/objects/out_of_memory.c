/* Threads take turns at the handler. One that finds that somebody else's call has freed something tries again without
 * a call of its own, since the handler may have nothing left to drop. */
#include "runtime/objects/out_of_memory.h"

#include "runtime/core/visit.h"
#include "runtime/diagnostics/heap_dump.h"
#include "support/log/log.h"

#include <unistd.h>

enum { OUT_OF_MEMORY_STATUS = 3 }; /* HotSpot's */
enum { TRIES_PER_ALLOCATION = 16 };

static struct {
    pthread_mutex_t turn; /* guards the rest, and is waited for only by safe threads */
    lull_shortage_handler *handler;
    void *context;
    uint64_t epoch; /* counts the calls that have returned true */
} shortage = {.turn = PTHREAD_MUTEX_INITIALIZER};

static shortage_relief *_Atomic first_resort; /* relaxed: it publishes no data */

static __thread uint64_t epoch_seen;
static __thread bool has_turn;

static void end_turn(const bool *taken)
{
    if (!*taken)
        return;
    has_turn = false;
    pthread_mutex_unlock(&shortage.turn);
}

/* False if the caller is the handler, and so has it already. */
static bool take_turn(void)
{
    if (has_turn)
        return false;
    lull_mutex_lock(&shortage.turn);
    return has_turn = true;
}

int lull_on_shortage(lull_shortage_handler *handler, void *context)
{
    __attribute__((cleanup(end_turn), unused)) bool taken = take_turn();
    VISIT(gc);
    if (!gc)
        return error_set("lull is not running: call lull_init before lull_on_shortage."), -1;
    shortage.handler = handler;
    shortage.context = context;
    return 0;
}

void shortage_set_first_resort(shortage_relief *relief)
{
    if (!load_relaxed(first_resort))
        store_relaxed(first_resort, relief);
}

bool shortage_ask_for_help(lull_shortage kind, size_t bytes, unsigned *tries)
{
    KEEP_ERRNO;
    SCHEDULE_POINT(ASKING_FOR_HELP);
    __attribute__((cleanup(end_turn))) bool taken = take_turn();
    shortage_relief *relief = load_relaxed(first_resort);
    if (!taken || !(relief || shortage.handler) || ++*tries > TRIES_PER_ALLOCATION)
        return false;
    if (epoch_seen == shortage.epoch) {
        if (!(relief && relief()) && !(shortage.handler && shortage.handler(kind, bytes, shortage.context)))
            return false;
        shortage.epoch++;
    }
    epoch_seen = shortage.epoch;
    return true;
}

double lull_pressure(lull_shortage kind)
{
    VISIT(gc);
    if (!gc)
        return 0;
    if (kind == LULL_SHORTAGE_HEAP)
        return (double)load_relaxed(gc->limits.live_bytes) / (double)gc->heap.max_bytes;
    size_t limit = gc->options.max_direct_bytes;
    return limit ? (double)load_relaxed(gc->direct.bytes) / (double)limit : 1;
}

/* GCViewer warns of an unknown line under plain gc, so that tag is the second choice. */
static void *log_last_error(void *unused)
{
    log_line(log_enabled(LOG_GC_LULL, LOG_ERROR) ? LOG_GC_LULL : LOG_GC, LOG_ERROR, "%s", error_last());
    return unused;
}

void *shortage_fail(lull_shortage kind, size_t bytes, const char *reason)
{
    collector *gc = runtime_collector();
    add_relaxed(gc->counters.failed_allocations[kind], 1);
    if (kind == LULL_SHORTAGE_HEAP)
        error_set("Out of memory allocating %zu bytes, with %zu of the heap's %zu KiB in use: %s.", bytes,
                  collector_used_bytes(gc) / KIB, gc->heap.max_bytes / KIB, reason);
    else
        error_set("Out of direct memory allocating %zu bytes, with %zu of %zu KiB in use: %s.", bytes,
                  load_relaxed(gc->direct.bytes) / KIB, (size_t)gc->options.max_direct_bytes / KIB, reason);
    if (!gc->parts.embedder) /* whose program chooses how it is warned */
        error_warn("%s", error_last());
    side_stack_call(log_last_error, NULL);
    runtime_dump_on_out_of_memory();
    if (gc->options.crash_on_out_of_memory || gc->options.exit_on_out_of_memory)
        log_close();
    if (gc->options.crash_on_out_of_memory)
        error_fatal("aborting, because -XX:+CrashOnOutOfMemoryError is set");
    /* The other threads are still running, so the program's exit handlers must not. */
    if (gc->options.exit_on_out_of_memory)
        _exit(OUT_OF_MEMORY_STATUS);
    errno = ENOMEM;
    return NULL;
}

void shortage_forget(void)
{
    shortage.handler = NULL;
    store_relaxed(first_resort, NULL);
}

void shortage_after_fork(void)
{
    if (!has_turn)
        pthread_mutex_init(&shortage.turn, NULL);
}
