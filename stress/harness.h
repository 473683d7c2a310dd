/* What a harness is, and what it may use. Each one runs in a process of its own, after lull_init. */
#ifndef LULL_STRESS_HARNESS_H
#define LULL_STRESS_HARNESS_H

#include <lull.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NOINLINE __attribute__((noinline))

/* One thread of a harness. It lives in memory that the supervising process reads, with relaxed atomics throughout:
 * those fields are only reported, and guard no other data. */
typedef struct worker {
    _Alignas(64) uint64_t operations;
    const char *activity; /* a string literal */
    pid_t thread_id;
    unsigned index; /* below the harness's number of threads, which is the index of the main thread */
    uint64_t random_state;
    uint32_t serial;
} worker;

/* What a harness sizes its work by. */
typedef struct scale {
    size_t heap_bytes;
    unsigned threads;
} scale;

/* Collections that an extra thread asks for while the workers run. */
typedef enum requests { REQUEST_NOTHING, REQUEST_CYCLES, REQUEST_COMPACTIONS } requests;

typedef struct harness {
    const char *name, *purpose;
    unsigned heap_mebibytes;   /* the default heap, before an allowance for each thread */
    unsigned threads_per_core; /* the least that it runs with */
    const char *cycle_options; /* more defaults under G1 and CMS, or NULL */
    requests requests;
    bool exhausts_heap;
    bool fragments_heap; /* so a full pause may take the place of every cycle */

    void (*prepare)(worker *self, scale size); /* on the main thread */
    void (*work)(worker *self);                /* on each thread, for as long as worker_continues */
    void (*audit)(worker *self); /* on the main thread, afterwards: checks all that is left, if anything */

    /* Every harness must provoke a young pause and a collection of the old generation. These ask for more. */
    bool needs_mixed_pause, needs_whole_promotion, needs_signal;
    bool needs_minor_cycle;          /* under G1, where the kernel tracks pages */
    const char *(*unprovoked)(void); /* optional: what else has not happened yet, or NULL */
} harness;

extern const harness graph_harness, forest_harness, lock_free_harness, cache_harness, sizes_harness, threads_harness,
    roots_harness, exhaustion_harness, backlog_harness, weak_harness, buffers_harness, fork_harness, fibers_harness,
    pins_harness, plain_harness, plain_large_harness;

/* Counts one operation, which shows that the process is not hung. */
void worker_advance(worker *self);
/* The same, and false once the time is up. Never polls. */
bool worker_continues(worker *self);
/* Sleeps in a declared blocking call for up to about this long, or longer when threads outnumber cores. */
void worker_nap(worker *self, unsigned microseconds);

static inline void worker_doing(worker *self, const char *activity)
{
    __atomic_store_n(&self->activity, activity, __ATOMIC_RELAXED);
}

/* Ends the process with the verdict "fail". The message says what was expected and what was found. */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
/* Fails if an allocation gave NULL. */
void *required(void *allocation);
/* Zeroed memory outside the heap, for a model. `free` releases it. */
void *model_new(size_t count, size_t size);
/* Overwrites the stack below the caller, so that stale words there keep nothing in place. */
void scrub_stack(void);
/* Allocates about this much that dies at once. It brings on pauses and overwrites what they vacate. */
void make_garbage(size_t bytes);
/* lull_collect. False if the options have disabled it. */
bool collect_completely(void);

/* A bijection that spreads every bit over the whole word. */
static inline uint64_t scramble(uint64_t word)
{
    word = (word ^ word >> 32) * 0xD6E8FEB86659FD93U;
    word = (word ^ word >> 32) * 0xD6E8FEB86659FD93U;
    return word ^ word >> 32;
}

static inline uint64_t random_word(worker *self)
{
    self->random_state += 0x9E3779B97F4A7C15U;
    return scramble(self->random_state);
}

static inline size_t random_below(worker *self, size_t limit)
{
    return (size_t)((__uint128_t)random_word(self) * limit >> 64);
}

static inline size_t random_between(worker *self, size_t least, size_t most)
{
    return least + random_below(self, most - least + 1);
}

static inline bool one_in(worker *self, size_t count)
{
    return random_below(self, count) == 0;
}

/* A lock that is never waited for, so that taking it neither blocks nor polls.
 * acquire and release: the holder sees all that the last holder wrote to the model. */
typedef struct claim {
    bool taken;
} claim;

static inline bool claim_try(claim *lock)
{
    return !__atomic_exchange_n(&lock->taken, true, __ATOMIC_ACQUIRE);
}

static inline void claim_release(claim *lock)
{
    __atomic_store_n(&lock->taken, false, __ATOMIC_RELEASE);
}

/* Takes both or neither; neither if they are the same. */
static inline bool claim_try_both(claim *first, claim *second)
{
    if (!claim_try(first))
        return false;
    if (claim_try(second))
        return true;
    claim_release(first);
    return false;
}

#endif
