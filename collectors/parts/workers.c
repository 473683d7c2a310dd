#include "collectors/parts/workers.h"

enum { VACANCY = 1 << 16, CLAIMS_PER_WORKER = 16 };

/* Predicted work for which it pays to share with a spinning thread, and to wake a sleeping one. */
#define WORK_PER_WORKER (40 * MICROSECOND)
#define WORK_TO_WAKE (300 * MICROSECOND)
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
        add_relaxed(workers->lingering, 1);
        for (uint64_t until = os_now() + LINGER;
             workers_help(workers) ? (until = os_now() + LINGER) : os_now() < until;)
            os_relax();
        sub_relaxed(workers->lingering, 1);
        event_count_wait(&workers->threads.work, seen, OS_FOREVER);
    }
    return NULL;
}

void workers_run(worker_pool *workers, unsigned worker_count, bool wake, worker_job *job, void *context)
{
    ASSERT_IN(WORLD_LOCKED);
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

crew workers_for(const worker_pool *workers, double work)
{
    if (workers->shares_all)
        return (crew){workers->young_count, true};
    unsigned worth = (unsigned)MIN(MAX(work / WORK_PER_WORKER, 1), workers->young_count);
    bool wakes = work > WORK_TO_WAKE;
    /* Alone, a worker needs no atomic claims. */
    return (crew){wakes ? worth : MIN(worth, 1 + load_relaxed(*workers->spinners) + load_relaxed(workers->lingering)),
                  wakes};
}

typedef struct shared_tasks {
    void (*task)(void *, size_t);
    void *argument;
    size_t count, grain;
    _Atomic size_t next;
} shared_tasks;

static void do_tasks(void *context, UNUSED unsigned worker_id)
{
    shared_tasks *all = context;
    for (size_t first; (first = add_relaxed(all->next, all->grain)) < all->count;)
        for (size_t index = first; index < MIN(first + all->grain, all->count); index++)
            all->task(all->argument, index);
}

void workers_share(void *workers, size_t count, uint64_t work, void (*task)(void *, size_t), void *argument)
{
    crew crew = workers_for(workers, (double)work);
    if (work && count > 1 && crew.count > 1) {
        shared_tasks all = {task, argument, count, .grain = count / CLAIMS_PER_WORKER / crew.count + 1};
        workers_run(workers, crew.count, crew.wakes, do_tasks, &all);
        return;
    }
    for (size_t index = 0; index < count; index++)
        task(argument, index);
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
