/* The workers of a pause.
 *
 * A job has room for a number of workers. The leader is worker 0; stopped mutators that are spinning, and the pool's
 * threads, take the other ids if they arrive before the leader is through. So a job must be one that any of them can
 * finish alone, and a pause never waits for a thread to wake.
 *
 * INV-TERMINATION: when workers_run returns, no stealable work is left.
 * A worker gives work away only to its own shared stack, and goes idle only after finding that stack empty. So every
 * packet is taken, by its owner if by nobody else, and whoever took it is waited for. The count of active workers only
 * tells the idle ones when to stop looking. */
#pragma once

#include "heap/heap.h"
#include "support/chunks.h"
#include "support/thread_group.h"

typedef void worker_job(void *context, unsigned worker_id);

typedef struct worker_pool {
    heap *heap;
    chunk_pool *pool;
    unsigned count, young_count; /* the second may share a young pause */
    bool shares_all;             /* however little the work */
    thread_group threads;        /* one fewer */
    _Atomic unsigned threads_named;
    _Atomic unsigned lingering;       /* the pool's threads that are awake */
    const _Atomic uint32_t *spinners; /* stopped threads that are ready to help */

    worker_job *job;
    void *context;
    unsigned leaders_context;                    /* for assertions */
    unsigned worker_count, workers_used;         /* of the last job */
    _Alignas(CACHE_LINE) _Atomic uint32_t state; /* vacancies << 16 | helpers at work */

    _Alignas(CACHE_LINE) _Atomic unsigned active, idle;
    _Atomic uint8_t nodes[MAX_WORKERS];
    chunk_stack shared[MAX_WORKERS];
    struct {
        _Alignas(CACHE_LINE) _Atomic uint32_t count; /* odd inside a batch: see claims.h */
    } batches[MAX_WORKERS];
} worker_pool;

/* For the pool's thread group. */
void *workers_run_thread(void *context);

/* Runs the job on up to `worker_count` workers. `wake` says that it is long enough to wake sleepers for. */
void workers_run(worker_pool *workers, unsigned worker_count, bool wake, worker_job *job, void *context);

typedef struct crew {
    unsigned count;
    bool wakes;
} crew;

/* The workers that so many nanoseconds of a young pause's work are worth. */
crew workers_for(const worker_pool *workers, double work);
/* A task_sharer. With no work, it runs the tasks on the calling thread. */
void workers_share(void *workers, size_t count, uint64_t work, void (*task)(void *, size_t), void *argument);
/* A pause_helper. */
bool workers_help(void *workers);

/* For jobs that steal: open a stack, and drain it and call workers_find_work until that is false, which closes it. */
void workers_open_stack(worker_pool *workers, unsigned worker_id, work_stack *work);
bool workers_find_work(worker_pool *workers, unsigned worker_id, work_stack *work);

/* To be called now and then while draining. */
HOT void workers_feed_idle(const worker_pool *workers, work_stack *work)
{
    if (UNLIKELY(load_relaxed(workers->idle)) && work_depth(work) > 1 && chunk_stack_is_empty(work->shared))
        work_share(work);
}
