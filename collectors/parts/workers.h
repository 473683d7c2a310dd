/* The workers of a pause.
 *
 * A job has a number of seats. The leader takes the first; stopped threads that are spinning, and lull's own workers,
 * take the others if they arrive before the leader is through. So a job must be one that any of them can finish alone,
 * and a pause never waits for a thread to wake.
 *
 * INV-TERMINATION: when workers_run returns, no stealable work is left.
 * A worker gives work away only to its own shared stack, and goes idle only after finding that stack empty. So every
 * packet is taken, by its owner if by nobody else, and whoever took it is waited for. The count of active workers only
 * tells the idle ones when to stop looking. */
#ifndef LULL_COLLECTORS_PARTS_WORKERS_H
#define LULL_COLLECTORS_PARTS_WORKERS_H

#include "heap/heap.h"
#include "support/chunks.h"

enum { MAX_WORKERS = 256 };

typedef void worker_job(void *context, unsigned seat);

typedef struct workers {
    heap *heap;
    chunk_pool *pool;
    unsigned count, thread_count;
    pthread_t threads[MAX_WORKERS];
    _Atomic unsigned threads_named;
    const _Atomic uint32_t *spinners; /* stopped threads that are ready to help */

    worker_job *job;
    void *context;
    unsigned seats, seats_used;                  /* of the last job */
    _Alignas(CACHE_LINE) _Atomic uint32_t state; /* free seats << 16 | helpers at work */
    _Alignas(CACHE_LINE) _Atomic uint32_t calls; /* what sleeping workers wait on */
    _Atomic bool quitting;

    _Alignas(CACHE_LINE) _Atomic unsigned active, idle;
    _Atomic uint8_t nodes[MAX_WORKERS];
    chunk_stack shared[MAX_WORKERS];
    struct {
        _Alignas(CACHE_LINE) _Atomic uint32_t count; /* odd inside a batch: see claims.h */
    } batches[MAX_WORKERS];
} workers;

/* Starts `count` - 1 threads. On failure sets the last error; workers_stop cleans up either way. */
bool workers_start(workers *gang, heap *heap, chunk_pool *pool, unsigned count, const _Atomic uint32_t *spinners);
void workers_stop(workers *gang);

/* Runs the job in up to `seats` seats. `wake` says that it is long enough to wake sleepers for. */
void workers_run(workers *gang, unsigned seats, bool wake, worker_job *job, void *context);
/* A pause_helper. */
bool workers_help(void *gang);

/* For jobs that steal: open a stack, and drain it and call workers_find_work until that is false, which closes it. */
void workers_open_stack(workers *gang, unsigned seat, work_stack *work);
bool workers_find_work(workers *gang, unsigned seat, work_stack *work);

/* To be called now and then while draining. */
HOT void workers_feed_idle(const workers *gang, work_stack *work)
{
    if (UNLIKELY(PEEK(gang->idle)) && work_depth(work) > 1 && chunk_stack_is_empty(work->shared))
        work_share(work);
}

#endif
