/* Work for the hosts to give lull, in C and in C++. */
#ifndef LULL_TESTS_HOSTS_WORKLOAD_H
#define LULL_TESTS_HOSTS_WORKLOAD_H

#include <lull.h>
#include <string.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), abort()))

#define HEAP_OPTIONS "-Xmx16m -Xmn512k -XX:+ExitOnOutOfMemoryError"

typedef struct bead bead;
struct bead {
    LULL_REF(bead) next;
    LULL_REF(char) colour;
    long number;
};
LULL_TYPE(bead, next, colour);

enum { BEADS = 2000, GARBAGE_PER_BEAD = 2000, THREADS = 3 };

/* Allocates enough for several pauses. */
static inline bead *necklace_new(void)
{
    bead *first = NULL;
    for (long number = 1; number <= BEADS; number++) {
        bead *fresh = LULL_NEW(bead);
        LULL_SET(fresh, colour, lull_strdup("amber"));
        LULL_SET(fresh, next, first);
        fresh->number = number;
        first = fresh;
        lull_keep_alive(lull_alloc_bytes(GARBAGE_PER_BEAD));
    }
    return first;
}

static inline bool necklace_intact(const bead *first)
{
    long number = BEADS;
    for (; first && first->number == number && !strcmp(LULL_GET(first, colour), "amber"); number--)
        first = LULL_GET(first, next);
    return !first && !number;
}

/* A thread's whole life. */
static inline void *make_and_check(void *unused)
{
    uint64_t pauses = lull_stats_get().pauses;
    bead *first = necklace_new();
    lull_collect();
    REQUIRE(necklace_intact(necklace_new()) && necklace_intact(first) && lull_stats_get().pauses > pauses + 2);
    return unused;
}

static inline void in_threads(void *(*start)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        REQUIRE(lull_thread_create(&threads[i], NULL, start, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(lull_thread_join(threads[i], NULL) == 0);
}

#endif
