/* Runs one workload on several threads and prints its checksum, times and latency histogram as JSON.
 *
 * With a rate, requests fall due on a fixed schedule and latency counts from the due time, so a
 * stall is charged to every request that waited behind it. With rate 0 they run back to back. */
#include "workload.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_THREADS = 2048, SUB_BUCKETS = 32, BUCKETS = 60 * SUB_BUCKETS };

typedef struct shard {
    pthread_t thread;
    uint64_t id, checksum, began, ended, histogram[BUCKETS];
} shard;

static const workload *chosen;
static uint64_t threads, size, requests, rate;
static pthread_barrier_t all_threads;
static shard shards[MAX_THREADS];

static uint64_t now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (uint64_t)t.tv_sec * 1000000000u + (uint64_t)t.tv_nsec;
}

static void *sleep_for(void *nanoseconds)
{
    uint64_t n = *(uint64_t *)nanoseconds;
    nanosleep(&(struct timespec){(time_t)(n / 1000000000u), (long)(n % 1000000000u)}, NULL);
    return NULL;
}

static void *meet(void *barrier)
{
    pthread_barrier_wait(barrier);
    return NULL;
}

static void *join_all(void *unused)
{
    for (uint64_t i = 0; i < threads; i++)
        pthread_join(shards[i].thread, NULL);
    return unused;
}

static unsigned bucket_of(uint64_t nanoseconds)
{
    unsigned shift = 58 - (unsigned)__builtin_clzll(nanoseconds | SUB_BUCKETS);
    return shift * SUB_BUCKETS + (unsigned)(nanoseconds >> shift);
}

static void *run_shard(void *argument)
{
    shard *self = argument;
    if (lull_thread_attach("shard") != 0)
        abort();
    void *state = chosen->setup(size / threads);
    lull_call_blocking(meet, &all_threads);

    uint64_t interval = rate ? 1000000000u * threads / rate : 0, checksum = 0;
    uint64_t time = self->began = now();
    for (uint64_t i = 0; i < requests / threads; i++) {
        uint64_t due = rate ? self->began + i * interval : time;
        for (; time < due; time = now())
            lull_call_blocking(sleep_for, &(uint64_t){due - time});
        checksum += chosen->serve(state, i, scramble(i * threads + self->id + 1));
        time = now();
        self->histogram[bucket_of(time - due)]++;
    }
    self->ended = time;

    lull_call_blocking(meet, &all_threads);
    self->checksum = checksum + chosen->audit(state);
    lull_thread_detach();
    return NULL;
}

static void report(void)
{
    static uint64_t histogram[BUCKETS];
    uint64_t checksum = 0, began = UINT64_MAX, ended = 0;
    for (const shard *s = shards; s < shards + threads; s++) {
        checksum += s->checksum;
        began = s->began < began ? s->began : began;
        ended = s->ended > ended ? s->ended : ended;
        for (unsigned b = 0; b < BUCKETS; b++)
            histogram[b] += s->histogram[b];
    }
    printf("{\"checksum\":\"%" PRIx64 "\",\"began\":%" PRIu64 ",\"ended\":%" PRIu64 ",\"histogram\":", checksum, began,
           ended);
    for (unsigned b = 0; b < BUCKETS; b++)
        printf("%c%" PRIu64, b ? ',' : '[', histogram[b]);
    puts("]}");
}

int drive(const workload *table, int argc, char **argv)
{
    if (argc == 6) {
        chosen = workload_named(table, argv[1]);
        threads = strtoull(argv[2], NULL, 10);
        size = strtoull(argv[3], NULL, 10);
        requests = strtoull(argv[4], NULL, 10);
        rate = strtoull(argv[5], NULL, 10);
    }
    if (!chosen || threads < 1 || threads > MAX_THREADS || size < threads || requests < threads) {
        fprintf(stderr, "usage: %s WORKLOAD THREADS SIZE REQUESTS RATE\n", argv[0]);
        return 2;
    }
    if (lull_init(NULL) != 0) {
        fprintf(stderr, "%s\n", lull_last_error());
        return 1;
    }
    pthread_barrier_init(&all_threads, NULL, (unsigned)threads);
    for (uint64_t i = 0; i < threads; i++) {
        shards[i].id = i;
        if (pthread_create(&shards[i].thread, NULL, run_shard, &shards[i]) != 0)
            abort();
    }
    lull_call_blocking(join_all, NULL);
    report();
    lull_shutdown();
    return 0;
}
