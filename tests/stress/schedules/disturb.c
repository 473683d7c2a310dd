/* What happens at a schedule point. This file is a part of the library in the stress build only.
 *
 * LULL_STRESS_SEED gives each point a pace and a favourite disturbance. The pace is in time, so a point that is passed
 * a million times a second is disturbed about as often as one that is passed once a cycle.
 *
 * A point may lie in a pause, under a lock or in the signal's handler. So a disturbance takes no lock, waits only for a
 * bounded time, and leaves collections to a thread of its own. */
#include "tests/stress/schedules/point.h"

#include "collectors/control/startup.h"
#include "collectors/phases/full_pause.h"
#include "collectors/phases/young_pause.h"
#include "support/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

typedef enum disturbance { YIELD, SPIN, SLEEP, SIGNAL, COLLECT, DISTURBANCES } disturbance;

enum { PAUSES_PER_CYCLE = 8, PAUSES_PER_FULL_PAUSE = 256 };

#define PATIENCE (2 * MILLISECOND)

/* These three are set while lull has no other thread. */
static uint64_t seed;
static int tally_file = -1;
static pthread_t intruder;

static collector *_Atomic instance;
static _Atomic uint32_t pause_wanted;
static _Atomic uint64_t draws;
static __thread bool is_intruder;

static uint64_t draw(uint64_t limit)
{
    return hash_mix(seed + add_relaxed(draws, 1)) % limit;
}

static uint64_t temperament_of(const char *name)
{
    uint64_t hash = seed;
    while (*name)
        hash = hash_mix(hash + (unsigned char)*name++);
    return hash;
}

static void rewind_site(schedule_site *site, uint64_t interval)
{
    uint64_t now = os_now(), latest = __atomic_exchange_n(&site->latest, now, __ATOMIC_RELAXED);
    uint64_t period = __atomic_load_n(&site->period, __ATOMIC_RELAXED);
    period = now - latest < interval ? 2 * period + 1 : period / 2;
    __atomic_store_n(&site->period, MIN(period, UINT32_MAX), __ATOMIC_RELAXED);
    __atomic_store_n(&site->countdown, (long)draw(2 * period + 1), __ATOMIC_RELAXED);
    if (!latest && tally_file >= 0) {
        struct iovec line[] = {{(void *)site->name, strlen(site->name)}, {"\n", 1}};
        syscall(SYS_writev, tally_file, line, 2); /* not writev, which is a cancellation point */
    }
}

/* By the leader's own rule, so that the signal cannot reach a declared blocking call. */
static void signal_self(const collector *gc)
{
    mutator *self = mutator_current();
    uint32_t running = 0;
    if (self && atomic_compare_exchange_strong_explicit(&self->state, &running, MUTATOR_PENDING, memory_order_relaxed,
                                                        memory_order_relaxed))
        tgkill(getpid(), gettid(), gc->world.signal);
}

/* Has a pause begin while the caller is still at its point. */
static void start_pause(const collector *gc)
{
    if (is_intruder || world_is_stopping(&gc->world))
        return;
    store_relaxed(pause_wanted, 1);
    os_wake(&pause_wanted, 1);
    for (uint64_t deadline = os_now() + PATIENCE; !world_is_stopping(&gc->world) && os_now() < deadline;)
        os_sleep(20 * MICROSECOND);
}

void lull_schedule_disturb_(schedule_site *site)
{
    KEEP_ERRNO;
    const collector *gc = atomic_load_explicit(&instance, memory_order_acquire); /* acquire: pairs with the start */
    if (!gc)
        return;
    uint64_t temperament = temperament_of(site->name);
    rewind_site(site, 2 * MILLISECOND << temperament % 6);
    switch (draw(2) ? draw(DISTURBANCES) : (temperament >> 8) % DISTURBANCES) {
    case YIELD:
        os_yield();
        break;
    case SPIN:
        for (uint64_t deadline = os_now() + draw(100 * MICROSECOND); os_now() < deadline;)
            os_relax();
        break;
    case SLEEP:
        os_sleep(draw(MILLISECOND));
        break;
    case COLLECT:
        start_pause(gc);
        /* fall through */
    default:
        signal_self(gc);
    }
}

static void lead_pause(collector *gc)
{
    world_lock(&gc->world);
    bool starts_cycle = gc->plan.marks_concurrently && !draw(PAUSES_PER_CYCLE);
    if (!draw(PAUSES_PER_FULL_PAUSE) ||
        (pause_young(gc, YOUNG_EXPLICIT, starts_cycle) == PAUSE_OUT_OF_ROOM && gc->plan.has_generations))
        pause_full(gc, (full_order){.cause = "Forced Schedule"});
    world_unlock(&gc->world);
}

/* It rests for as long as it has worked, so that the program gets on. */
static void *intrude(void *gc)
{
    is_intruder = true;
    while (load_relaxed(instance)) {
        os_wait(&pause_wanted, 0, 10 * MILLISECOND);
        if (!load_relaxed(pause_wanted))
            continue;
        uint64_t began = os_now();
        lead_pause(gc);
        os_sleep(os_now() - began);
        store_relaxed(pause_wanted, 0);
    }
    return NULL;
}

/* The linker's --wrap puts these two in place of the collector's. */
__typeof__(collector_new) __real_collector_new, __wrap_collector_new;
__typeof__(collector_free) __real_collector_free, __wrap_collector_free;

collector *__wrap_collector_new(const char *program_options, const char *environment_options)
{
    const char *number = getenv("LULL_STRESS_SEED"), *tally = getenv("LULL_STRESS_POINTS");
    seed = hash_mix(number ? strtoull(number, NULL, 10) : 0);
    if (tally && tally_file < 0 && (tally_file = open(tally, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) < 0)
        error_fatal("cannot open %s, which LULL_STRESS_POINTS names: %m", tally);
    collector *gc = __real_collector_new(program_options, environment_options);
    atomic_store_explicit(&instance, gc, memory_order_release); /* release: publishes the collector */
    if (gc && !os_thread_start(&intruder, "lull-intruder", intrude, gc))
        error_fatal("%s", error_last());
    return gc;
}

void __wrap_collector_free(collector *gc)
{
    store_relaxed(instance, NULL);
    os_thread_join(intruder);
    __real_collector_free(gc);
}
