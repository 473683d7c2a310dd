/* Workloads that each provoke one kind of pause. They run on lull alone. */
#include "workload.h"

#include <err.h>
#include <errno.h>
#include <semaphore.h>

typedef struct cell cell;
struct cell {
    LULL_REF(cell) next;
    uint64_t number, padding[4];
};
LULL_TYPE(cell, next);

typedef struct scene {
    const workload *cache;
    LULL_REF(void) table;
    uint64_t size;
    void *native;
} scene;
LULL_TYPE(scene, table);

static scene *scene_new(uint64_t size, void *table)
{
    scene *self = LULL_NEW(scene);
    self->size = size;
    LULL_SET(self, table, table);
    return self;
}

static void *native_array(size_t count, size_t bytes)
{
    void *array = calloc(count, bytes);
    if (!array)
        err(1, "cannot allocate %zu elements", count);
    return array;
}

static cell *cells_before(cell *rest, uint64_t number)
{
    for (int i = 0; i < 8; i++) {
        cell *fresh = LULL_NEW(cell);
        fresh->number = number;
        LULL_SET(fresh, next, rest);
        rest = fresh;
    }
    return rest;
}

static uint64_t garbage_serve(void *state, uint64_t index, uint64_t random)
{
    (void)state, (void)index;
    return cells_before(NULL, random)->number;
}

/* fill: a chained table that starts empty, and keeps all that is put in. */

static void *lists_setup(uint64_t size)
{
    return lull_array_new(size);
}

static uint64_t fill_serve(void *state, uint64_t index, uint64_t random)
{
    uint64_t slot = random % lull_array_length(state);
    lull_array_set(state, slot, cells_before(lull_array_get(state, slot), index));
    return 0;
}

static uint64_t lists_audit(void *state)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < lull_array_length(state); i++)
        for (cell *item = lull_array_get(state, i); item; item = LULL_GET(item, next))
            sum += item->number;
    return sum;
}

/* jump: nothing survives for three turns of a ring, and everything for the fourth. */

static uint64_t jump_serve(void *state, uint64_t index, uint64_t random)
{
    uint64_t size = lull_array_length(state);
    cell *list = cells_before(NULL, random);
    if (index / size % 4 == 3)
        lull_array_set(state, index % size, list);
    return list->number;
}

/* The next three are the cache, with something added. */

static void *cache_setup(uint64_t size)
{
    const workload *cache = workload_named(workloads, "cache");
    scene *self = scene_new(size, cache->setup(size));
    self->cache = cache;
    return self;
}

static uint64_t cache_serve(void *state, uint64_t index, uint64_t random)
{
    scene *self = state;
    return self->cache->serve(LULL_GET(self, table), index, random);
}

static uint64_t cache_audit(void *state)
{
    scene *self = state;
    return self->cache->audit(LULL_GET(self, table));
}

/* burst: for a quarter of the time, eight times the load. */

static uint64_t burst_serve(void *state, uint64_t index, uint64_t random)
{
    scene *self = state;
    uint64_t sum = 0, load = index * 32 / self->size % 4 == 2 ? 8 : 1;
    for (uint64_t i = 0; i < load; i++)
        sum += cache_serve(state, index, scramble(random + i));
    return sum;
}

/* compact: a complete collection whenever about a third of the entries has been replaced. */

static uint64_t compact_serve(void *state, uint64_t index, uint64_t random)
{
    scene *self = state;
    if ((index + 1) % (self->size / 2 + 1) == 0)
        lull_collect();
    return cache_serve(state, index, random);
}

/* handles: as many handles as entries, each to an object of its own. */

static void *handles_setup(uint64_t size)
{
    scene *self = cache_setup(size);
    lull_handle **handles = self->native = native_array(size, sizeof *handles);
    for (uint64_t i = 0; i < size; i++) {
        uint64_t *number = lull_alloc_bytes(sizeof *number);
        *number = i;
        handles[i] = lull_handle_new(number);
        if (!handles[i])
            errx(1, "%s", lull_last_error());
    }
    return self;
}

static uint64_t handles_audit(void *state)
{
    scene *self = state;
    lull_handle **handles = self->native;
    for (uint64_t i = 0; i < self->size; i++) {
        if (*(uint64_t *)lull_handle_get(handles[i]) != i)
            errx(1, "handle %zu lost its object", (size_t)i);
        lull_handle_free(handles[i]);
    }
    free(handles);
    return cache_audit(state);
}

/* blocked: one thread makes garbage while the others wait, each with an object on its shallow stack.
 * The size counts all threads, also the driver's two. deep: the same, with 16 KiB of frames on each stack. */

enum { DRIVER_THREADS = 2, DEEP_WORDS = 2048 };

typedef struct sleepers {
    sem_t ready, released;
    pthread_t threads[];
} sleepers;

static void await(sem_t *semaphore)
{
    while (LULL_BLOCKING(sem_wait, semaphore) != 0)
        ;
}

static void *sleep_with_object(void *argument)
{
    sleepers *all = argument;
    cell *kept = LULL_NEW(cell);
    kept->number = 1;
    sem_post(&all->ready);
    await(&all->released);
    return kept;
}

static void *sleep_below_frames(void *argument)
{
    volatile uint64_t frames[DEEP_WORDS];
    for (size_t i = 0; i < DEEP_WORDS; i++)
        frames[i] = i;
    void *kept = sleep_with_object(argument);
    return frames[1] ? kept : NULL;
}

static void *start_sleepers(uint64_t size, void *(*sleeper)(void *))
{
    scene *self = scene_new(size > DRIVER_THREADS ? size - DRIVER_THREADS : 0, NULL);
    sleepers *all = self->native = native_array(1, sizeof *all + self->size * sizeof *all->threads);
    sem_init(&all->ready, 0, 0);
    sem_init(&all->released, 0, 0);
    for (uint64_t i = 0; i < self->size; i++) {
        errno = lull_thread_create(&all->threads[i], NULL, sleeper, all);
        if (errno)
            err(1, "cannot start thread %zu", (size_t)i + 1);
        await(&all->ready);
    }
    return self;
}

static void *blocked_setup(uint64_t size)
{
    return start_sleepers(size, sleep_with_object);
}

static void *deep_setup(uint64_t size)
{
    return start_sleepers(size, sleep_below_frames);
}

static uint64_t blocked_audit(void *state)
{
    scene *self = state;
    sleepers *all = self->native;
    for (uint64_t i = 0; i < self->size; i++)
        sem_post(&all->released);
    for (uint64_t i = 0; i < self->size; i++) {
        void *kept = NULL;
        if (lull_thread_join(all->threads[i], &kept) != 0 || ((cell *)kept)->number != 1)
            errx(1, "thread %zu lost its object", (size_t)i + 1);
    }
    free(all);
    return self->size;
}

int main(int argc, char **argv)
{
    static const workload scenarios[] = {
        {"fill", lists_setup, fill_serve, lists_audit},
        {"jump", lists_setup, jump_serve, lists_audit},
        {"burst", cache_setup, burst_serve, cache_audit},
        {"compact", cache_setup, compact_serve, cache_audit},
        {"handles", handles_setup, cache_serve, handles_audit},
        {"blocked", blocked_setup, garbage_serve, blocked_audit},
        {"deep", deep_setup, garbage_serve, blocked_audit},
        {0},
    };
    return drive(scenarios, argc, argv);
}
