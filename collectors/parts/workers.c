#include "collectors/parts/workers.h"

enum { VACANCY = 1 << 16 };

#define LINGER (30 * MICROSECOND) /* for the next job of the same pause */

bool workers_help(void *context)
{
    worker_pool *workers = context;
    uint32_t state = load_relaxed(workers->state);
    /* acquire: pairs with workers_run, for the job and all that the leader did before it. */
    do {
        if (state < VACANCY)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&workers->state, &state, state - VACANCY + 1, memory_order_acquire,
                                                    memory_order_relaxed));
    SCHEDULE_POINT(WORKER_JOINED);
    unsigned shared_context = workers->leaders_context & ~CONTEXT_NOW;
    CONTEXT_ENTER(shared_context);
    workers->job(workers->context, workers->worker_count - state / VACANCY);
    CONTEXT_LEAVE(shared_context);
    atomic_fetch_sub_explicit(&workers->state, 1, memory_order_release); /* release: the leader waits for this */
    return true;
}

void *workers_run_thread(void *context)
{
    worker_pool *workers = context;
    topology_bind_thread(workers->heap->machine, add_relaxed(workers->threads_named, 1) + 1);
    for (uint32_t seen; thread_group_continues(&workers->threads, &seen);) {
        for (uint64_t until = 0; workers_help(workers) ? (until = os_now() + LINGER) : os_now() < until;)
            os_relax();
        event_count_wait(&workers->threads.work, seen, OS_FOREVER);
    }
    return NULL;
}

void workers_run(worker_pool *workers, unsigned worker_count, bool wake, worker_job *job, void *context)
{
    ASSERT_IN(WORLD_STOPPED);
    workers->leaders_context = CONTEXT_NOW;
    workers->job = job;
    workers->context = context;
    workers->worker_count = worker_count;
    store_relaxed(workers->idle, 0);
    atomic_store_explicit(&workers->state, (worker_count - 1) * VACANCY,
                          memory_order_release); /* pairs with workers_help */
    size_t missing = less_or_zero(worker_count - 1, load_relaxed(*workers->spinners));
    if (wake && missing)
        event_count_signal(&workers->threads.work, (int)missing);

    job(context, 0);

    /* relaxed: taking the vacancies away publishes nothing. acquire: pairs with each helper's leaving. */
    workers->workers_used =
        worker_count - atomic_fetch_and_explicit(&workers->state, VACANCY - 1, memory_order_relaxed) / VACANCY;
    for (unsigned turns = 0; atomic_load_explicit(&workers->state, memory_order_acquire);)
        os_spin(&turns);
}

void workers_open_stack(worker_pool *workers, unsigned worker_id, work_stack *work)
{
    store_relaxed(workers->nodes[worker_id], (uint8_t)topology_current_node(workers->heap->machine));
    add_relaxed(workers->active, 1);
    work_open(work, workers->pool, &workers->shared[worker_id]);
}

/* A worker with work to spare, on this node if there is one; `worker_id` itself if there is none. */
static unsigned choose_victim(const worker_pool *workers, unsigned worker_id)
{
    unsigned remote = worker_id;
    for (unsigned victim = (worker_id + 1) % workers->worker_count; victim != worker_id;
         victim = (victim + 1) % workers->worker_count) {
        if (chunk_stack_is_empty(&workers->shared[victim]))
            continue;
        if (load_relaxed(workers->nodes[victim]) == load_relaxed(workers->nodes[worker_id]))
            return victim;
        remote = victim;
    }
    return remote;
}

bool workers_find_work(worker_pool *workers, unsigned worker_id, work_stack *work)
{
    if (work_take(work, work->shared))
        return true;
    SCHEDULE_POINT(GOING_IDLE);
    add_relaxed(workers->idle, 1);
    sub_relaxed(workers->active, 1);
    for (unsigned turns = 0; load_relaxed(workers->active); os_spin(&turns)) {
        unsigned victim = choose_victim(workers, worker_id);
        if (victim == worker_id)
            continue;
        SCHEDULE_POINT(STEALING);
        add_relaxed(workers->active, 1);
        if (work_take(work, &workers->shared[victim])) {
            sub_relaxed(workers->idle, 1);
            heap_node *node = &workers->heap->nodes[load_relaxed(workers->nodes[worker_id])];
            add_relaxed(*(load_relaxed(workers->nodes[victim]) == load_relaxed(workers->nodes[worker_id])
                              ? &node->stolen_local
                              : &node->stolen_remote),
                        1);
            return true;
        }
        sub_relaxed(workers->active, 1);
    }
    work_close(work);
    return false;
}
