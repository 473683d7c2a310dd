#include "collectors/parts/workers.h"

#include "support/schedule.h"

#include <limits.h>

enum { SEAT = 1 << 16 };

#define LINGER (30 * MICROSECOND) /* for the next job of the same pause */

bool workers_help(void *context)
{
    workers *gang = context;
    uint32_t state = PEEK(gang->state);
    /* acquire: pairs with workers_run, for the job and all that the leader did before it. */
    do {
        if (state < SEAT)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&gang->state, &state, state - SEAT + 1, memory_order_acquire,
                                                    memory_order_relaxed));
    SCHEDULE_POINT(SEATED);
    gang->job(gang->context, gang->seats - state / SEAT);
    atomic_fetch_sub_explicit(&gang->state, 1, memory_order_release); /* release: the leader waits for this */
    return true;
}

static void *run_worker(void *context)
{
    workers *gang = context;
    topology_bind_thread(gang->heap->machine, COUNT_UP(gang->threads_named, 1) + 1);
    for (;;) {
        /* acquire: a worker that sees a call also sees its seats, or that it must quit. */
        uint32_t calls = atomic_load_explicit(&gang->calls, memory_order_acquire);
        if (PEEK(gang->quitting))
            return NULL;
        for (uint64_t until = 0; workers_help(gang) ? (until = os_now() + LINGER) : os_now() < until;)
            os_relax();
        os_wait(&gang->calls, calls, OS_FOREVER);
    }
}

static void call_workers(workers *gang, int count)
{
    atomic_fetch_add_explicit(&gang->calls, 1, memory_order_release); /* release: pairs with run_worker */
    os_wake(&gang->calls, count);
}

bool workers_start(workers *gang, heap *heap, chunk_pool *pool, unsigned count, const _Atomic uint32_t *spinners)
{
    gang->heap = heap;
    gang->pool = pool;
    gang->count = count;
    gang->spinners = spinners;
    for (; gang->thread_count < count - 1; gang->thread_count++)
        if (!os_thread_start(&gang->threads[gang->thread_count], "lull-worker", run_worker, gang))
            return false;
    return true;
}

void workers_stop(workers *gang)
{
    POKE(gang->quitting, true);
    call_workers(gang, INT_MAX);
    while (gang->thread_count)
        os_thread_join(gang->threads[--gang->thread_count]);
}

void workers_run(workers *gang, unsigned seats, bool wake, worker_job *job, void *context)
{
    gang->job = job;
    gang->context = context;
    gang->seats = seats;
    POKE(gang->idle, 0);
    atomic_store_explicit(&gang->state, (seats - 1) * SEAT, memory_order_release); /* pairs with workers_help */
    size_t missing = less_or_zero(seats - 1, PEEK(*gang->spinners));
    if (wake && missing)
        call_workers(gang, (int)missing);

    job(context, 0);

    /* relaxed: taking the free seats away publishes nothing. acquire: pairs with each helper's leaving. */
    gang->seats_used = seats - atomic_fetch_and_explicit(&gang->state, SEAT - 1, memory_order_relaxed) / SEAT;
    for (unsigned turns = 0; atomic_load_explicit(&gang->state, memory_order_acquire);)
        os_spin(&turns);
}

void workers_open_stack(workers *gang, unsigned seat, work_stack *work)
{
    POKE(gang->nodes[seat], (uint8_t)topology_current_node(gang->heap->machine));
    COUNT_UP(gang->active, 1);
    work_open(work, gang->pool, &gang->shared[seat]);
}

/* A seat with work to spare, on this node if there is one; `seat` itself if there is none. */
static unsigned choose_victim(const workers *gang, unsigned seat)
{
    unsigned remote = seat;
    for (unsigned victim = (seat + 1) % gang->seats; victim != seat; victim = (victim + 1) % gang->seats) {
        if (chunk_stack_is_empty(&gang->shared[victim]))
            continue;
        if (PEEK(gang->nodes[victim]) == PEEK(gang->nodes[seat]))
            return victim;
        remote = victim;
    }
    return remote;
}

bool workers_find_work(workers *gang, unsigned seat, work_stack *work)
{
    if (work_take(work, work->shared))
        return true;
    SCHEDULE_POINT(GOING_IDLE);
    COUNT_UP(gang->idle, 1);
    COUNT_DOWN(gang->active, 1);
    for (unsigned turns = 0; PEEK(gang->active); os_spin(&turns)) {
        unsigned victim = choose_victim(gang, seat);
        if (victim == seat)
            continue;
        SCHEDULE_POINT(STEALING);
        COUNT_UP(gang->active, 1);
        if (work_take(work, &gang->shared[victim])) {
            COUNT_DOWN(gang->idle, 1);
            heap_node *node = &gang->heap->nodes[PEEK(gang->nodes[seat])];
            COUNT_UP(
                *(PEEK(gang->nodes[victim]) == PEEK(gang->nodes[seat]) ? &node->stolen_local : &node->stolen_remote),
                1);
            return true;
        }
        COUNT_DOWN(gang->active, 1);
    }
    work_close(work);
    return false;
}
