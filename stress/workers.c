/* A trial's threads, and the calls that harness.h gives them. */
#include "trial.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

enum { GARBAGE_PIECE_BYTES = 248, SCRUBBED_BYTES = 4096 };

static const trial *plan;
static record *shared;
static pthread_t threads[MOST_THREADS];
static pthread_barrier_t starting_line;
static bool stopping; /* relaxed: guards no data, for joining orders the rest */
static _Thread_local worker *this_worker;

static void become(worker *self)
{
    this_worker = self;
    __atomic_store_n(&self->thread_id, gettid(), __ATOMIC_RELAXED);
}

void workers_prepare(const trial *trial_plan, record *trial_record)
{
    plan = trial_plan;
    shared = trial_record;
    for (unsigned index = 0; index <= plan->threads; index++) {
        shared->workers[index].index = index;
        shared->workers[index].random_state = scramble(scramble(plan->seed) + index);
        worker_doing(&shared->workers[index], "starting");
    }
    become(&shared->workers[plan->threads]);
}

static void *run_worker(void *argument)
{
    worker *self = argument;
    become(self);
    char name[16];
    snprintf(name, sizeof name, "worker-%u", self->index);
    pthread_setname_np(pthread_self(), name);

    LULL_BLOCKING(pthread_barrier_wait, &starting_line);
    worker_doing(self, "working");
    plan->harness->work(self);
    worker_doing(self, "ending");
    return NULL;
}

void workers_start(void)
{
    pthread_barrier_init(&starting_line, NULL, plan->threads + 1);
    for (unsigned index = 0; index < plan->threads; index++) {
        int error = lull_thread_create(&threads[index], NULL, run_worker, &shared->workers[index]);
        if (error)
            fail("cannot start thread %u of %u: %s", index + 1, plan->threads, strerror(error));
        worker_advance(this_worker);
    }
    LULL_BLOCKING(pthread_barrier_wait, &starting_line);
}

bool workers_running(void)
{
    return !__atomic_load_n(&stopping, __ATOMIC_RELAXED);
}

void workers_stop(void)
{
    __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
    for (unsigned index = 0; index < plan->threads; index++) {
        lull_thread_join(threads[index], NULL);
        worker_advance(this_worker);
    }
}

void worker_advance(worker *self)
{
    __atomic_store_n(&self->operations, self->operations + 1, __ATOMIC_RELAXED);
}

bool worker_continues(worker *self)
{
    worker_advance(self);
    return workers_running();
}

void worker_nap(worker *self, unsigned microseconds)
{
    size_t crowding = 1 + plan->threads / (16 * plan->cores);
    size_t nanoseconds = random_below(self, microseconds * crowding * 1000);
    struct timespec duration = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    if (lull_nanosleep(&duration, NULL) != 0)
        fail("a declared sleep: expected no interruption, found: %s", strerror(errno));
}

void fail(const char *format, ...)
{
    /* The first failure is the one reported. It may be a child process's, so the others end too once it is written.
     * relaxed: only the supervisor reads the message, after the end. */
    while (!claim_try(&shared->failing)) {
        if (__atomic_load_n(&shared->has_failed, __ATOMIC_RELAXED))
            _exit(EXIT_FAILURE);
        usleep(10000);
    }
    int length = 0;
    if (this_worker)
        length = snprintf(shared->failure, MESSAGE_BYTES, "thread %u, %s: ", this_worker->index, this_worker->activity);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shared->failure + length, (size_t)(MESSAGE_BYTES - length), format, arguments);
    va_end(arguments);
    __atomic_store_n(&shared->has_failed, true, __ATOMIC_RELAXED);
    _exit(EXIT_FAILURE);
}

void *required(void *allocation)
{
    if (!allocation)
        fail("expected an allocation to succeed, found: %s", lull_last_error());
    return allocation;
}

void *model_new(size_t count, size_t size)
{
    void *model = calloc(count, size);
    if (!model)
        fail("no memory for a model of %zu entries", count);
    return model;
}

NOINLINE void scrub_stack(void)
{
    char below[SCRUBBED_BYTES];
    explicit_bzero(below, sizeof below);
}

void make_garbage(size_t bytes)
{
    for (size_t made = 0; made < bytes; made += GARBAGE_PIECE_BYTES)
        memset(required(lull_alloc_bytes(GARBAGE_PIECE_BYTES)), 0xDB, GARBAGE_PIECE_BYTES);
}

uint64_t old_collections(void)
{
    lull_stats stats = lull_stats_get();
    return stats.concurrent_cycles + stats.full_pauses;
}

/* Twice, because a cycle that was under way may end by itself. */
bool collect_completely(void)
{
    uint64_t before = old_collections();
    lull_collect();
    lull_collect();
    return old_collections() >= before + 2;
}
