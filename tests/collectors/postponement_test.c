/* A crowd of threads that each allocate a little overdraws a full eden, and leaves the pause to the service thread. */
#include "collectors/control/postponement.h"
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

#include <semaphore.h>

enum { THREADS = 200, LENGTH = 5 };

static struct {
    sem_t go, end;
    atomic_int attached, served, damaged;
} shared;

static void *await_post(void *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
    return NULL;
}

static void *serve_one_request(void *unused)
{
    shared.attached++;
    lull_call_blocking(await_post, &shared.go);
    cell *list = list_new(LENGTH);
    shared.served++;
    lull_call_blocking(await_post, &shared.end);
    shared.damaged += !list_intact(list, LENGTH);
    return unused;
}

/* No pause can come meanwhile, so this ends only if no request needs one. */
static void *burst_with_world_locked(void *context)
{
    collector *gc = context;
    world_lock(&gc->world);
    for (size_t i = 0; i < THREADS; i++)
        sem_post(&shared.go);
    while (shared.served < THREADS)
        os_sleep(MILLISECOND);
    world_unlock(&gc->world);
    return NULL;
}

static size_t eden_left(const collector *gc)
{
    return less_or_zero(gc->limits.eden_budget, gc->young.eden_bytes);
}

TEST_ONCE(a_burst_goes_on_and_the_pause_follows_it)
{
    start_heap(G1, "-Xms64m -Xmx64m");
    collector *gc = runtime_collector();
    sem_init(&shared.go, 0, 0);
    sem_init(&shared.end, 0, 0);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = spawn(serve_one_request, NULL);
    await_count(&shared.attached, THREADS);
    while (eden_left(gc) > THREADS * SMALLEST_TLAB / 4)
        cell_new(0, NULL);
    uint64_t pauses = lull_stats_get().pauses;
    safe_call(mutator_current(), burst_with_world_locked, gc);
    while (lull_stats_get().pauses == pauses) /* nobody allocates any more */
        lull_nanosleep(&(struct timespec){.tv_nsec = 5 * MILLISECOND}, NULL);
    for (size_t i = 0; i < THREADS; i++)
        sem_post(&shared.end);
    for (size_t i = 0; i < THREADS; i++)
        join(threads[i]);
    ck_assert_int_eq(shared.damaged, 0);
    stop_heap();
}

Suite *test_suite(void)
{
    return registered_suite("postponement");
}
