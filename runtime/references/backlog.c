/* A thread that registers cleaners pays for them: it collects when they or the open descriptors have become many, and
 * waits while the cleaner thread is behind.
 *
 * It may hold a lock that a cleaner needs, so no wait is without end. One that sees no cleaner start gives up, and
 * twice as many of the next waits are skipped each time. The atomics are relaxed: all are counts or hints. */
#include "runtime/references/backlog.h"
#include "collectors/control/requests.h"
#include "collectors/phases/stall.h"
#include "runtime/references/entries.h"
#include "support/descriptors.h"

#define STUCK_AFTER (100 * MILLISECOND)
#define NAP (20 * MICROSECOND)

enum {
    LONGEST_QUEUE = 16384,
    SOME = 32,
    CYCLE_STEP = 1 << 15, /* cleaners beyond twice the fewest, that bring a collection; half of vm.max_map_count */
    FEW_FREE = DESCRIPTOR_PARTS / 4, /* parts of the descriptors */
    CHECKS_PER_FREE_DESCRIPTORS = 4, /* so an object may own several */
    LONGEST_STRIDE = 256,            /* cleaners from one check to the next */
    MOST_DOUBLINGS = 16,
};

static struct {
    _Atomic uint64_t awaited; /* cleaners, by all waiters together */
    _Atomic long skips, until_check;
    _Atomic unsigned stuck; /* waits in a row */

    pthread_mutex_t turn; /* at checking; waited for only by safe threads. It guards the rest. */
    unsigned scarce;      /* free parts of the descriptors at which to collect */
    unsigned exhausted;   /* checks in a row after which none was free */
    size_t fewest;        /* cleaners since the last cycle that they started */
} backlog = {.turn = PTHREAD_MUTEX_INITIALIZER, .scarce = FEW_FREE};

void backlog_after_fork(void)
{
    pthread_mutex_init(&backlog.turn, NULL);
    store_relaxed(backlog.awaited, 0);
}

static size_t queued(const weak_table *table)
{
    return less_or_zero(load_relaxed(table->cleaners_queued), load_relaxed(table->cleaners_started));
}

typedef struct awaiting {
    const weak_table *table;
    uint64_t started;   /* it ends at this count, */
    size_t short_queue; /* or at this length */
} awaiting;

static void *sleep_until_started(void *context)
{
    const awaiting *order = context;
    uint64_t seen = load_relaxed(order->table->cleaners_started), since = os_now();
    while (seen < order->started && queued(order->table) > order->short_queue) {
        os_sleep(MAX(NAP, (os_now() - since) / 2));
        uint64_t started = load_relaxed(order->table->cleaners_started);
        if (started != seen) {
            store_relaxed(backlog.stuck, 0);
            seen = started;
            since = os_now();
        } else if (os_now() - since > STUCK_AFTER) {
            unsigned doublings = add_relaxed(backlog.stuck, 1);
            store_relaxed(backlog.skips, 1L << MIN(doublings, 2 * MOST_DOUBLINGS));
            return NULL;
        }
    }
    return context;
}

/* Each waiter needs `count` more cleaners than the one before it, so any number of them are slowed enough. */
static bool await_cleaners(collector *gc, mutator *self, size_t count, size_t short_queue)
{
    uint64_t started = load_relaxed(gc->weak.cleaners_started);
    if (queued(&gc->weak) <= short_queue || sub_relaxed(backlog.skips, 1) > 0)
        return false;
    uint64_t ahead = add_relaxed(backlog.awaited, count) + count, began = stall_clock(gc);
    bool has_moved = safe_call(self, sleep_until_started, &(awaiting){&gc->weak, started + ahead, short_queue});
    sub_relaxed(backlog.awaited, count);
    stall_end(gc, STALL_CLEANERS, began);
    return has_moved;
}

bool backlog_await_some(collector *gc, mutator *self)
{
    return await_cleaners(gc, self, SOME, 0);
}

static void collect(collector *gc, mutator *self, request_depth depth)
{
    safe_call(self, request_run, &(collection_request){gc, YOUNG_CLEANERS, depth});
}

/* Tries the cleaners that are queued, then young objects, then old ones. Returns the parts that are free by then. */
static unsigned free_descriptors(collector *gc, mutator *self, size_t limit)
{
    const request_depth depths[] = {REQUEST_YOUNG, REQUEST_CYCLE};
    for (size_t step = 0;; step++) {
        entries_reap_all(gc, self);
        unsigned free;
        while ((free = descriptors_free_parts(limit, 2 * FEW_FREE)) < 2 * FEW_FREE && backlog_await_some(gc, self))
            continue;
        if (free > backlog.scarce || step == sizeof depths / sizeof *depths)
            return free;
        collect(gc, self, depths[step]);
    }
}

/* Returns how many cleaners may be made before the next check. */
static size_t follow_descriptors(collector *gc, mutator *self)
{
    size_t limit = descriptors_limit();
    unsigned free = descriptors_free_parts(limit, 2 * FEW_FREE);
    if (free <= backlog.scarce && load_relaxed(gc->weak.cleaners))
        free = free_descriptors(gc, self, limit);
    /* Those that stay open are in use, so the next collection waits until half of the rest are gone. */
    if (free <= backlog.scarce || free / 2 > backlog.scarce)
        backlog.scarce = free / 2;
    backlog.exhausted = free ? 0 : MIN(backlog.exhausted + 1, MOST_DOUBLINGS);
    size_t stride = MAX(free, 1) * limit / DESCRIPTOR_PARTS / CHECKS_PER_FREE_DESCRIPTORS;
    return MIN(MAX(stride, 1), LONGEST_STRIDE) << backlog.exhausted;
}

static size_t not_found_dead(const weak_table *table)
{
    return less_or_zero(load_relaxed(table->cleaners), load_relaxed(table->waiting_cleaners));
}

/* The heap's own triggers see neither the entries nor what their cleaners would free. */
static void follow_growth(collector *gc, mutator *self)
{
    backlog.fewest = MIN(backlog.fewest, not_found_dead(&gc->weak));
    if (not_found_dead(&gc->weak) <= 2 * backlog.fewest + CYCLE_STEP)
        return;
    collect(gc, self, REQUEST_YOUNG);
    if (not_found_dead(&gc->weak) <= 2 * backlog.fewest + CYCLE_STEP / 2)
        return;
    collect(gc, self, REQUEST_START);
    backlog.fewest = not_found_dead(&gc->weak);
}

void backlog_pace(collector *gc, mutator *self)
{
    await_cleaners(gc, self, 2, LONGEST_QUEUE);
    if (sub_relaxed(backlog.until_check, 1) > 0)
        return;
    /* Every thread waits here until the check is over, so that none uses up the rest meanwhile. */
    lull_mutex_lock(&backlog.turn);
    if (load_relaxed(backlog.until_check) < 0) {
        follow_growth(gc, self);
        store_relaxed(backlog.until_check, (long)follow_descriptors(gc, self));
    }
    pthread_mutex_unlock(&backlog.turn);
}
