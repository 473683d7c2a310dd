/* A host with a malloc of its own, behind one lock. A thread holds that lock most of the time and never polls, so
 * pauses stop it there: one that called malloc would hang. */
#include "workload.h"

#include <malloc.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char pool[256 << 20];
static size_t used;

/* Nothing is used twice, so all of it is zeroed. */
static void *take(size_t alignment, size_t bytes)
{
    pthread_mutex_lock(&lock);
    uintptr_t start = ((uintptr_t)pool + used + sizeof(size_t) + alignment - 1) & -alignment;
    used = start + bytes - (uintptr_t)pool;
    REQUIRE(bytes < sizeof pool && used < sizeof pool);
    ((size_t *)start)[-1] = bytes;
    pthread_mutex_unlock(&lock);
    return (void *)start;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t bytes)
{
    return take(16, bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return take(16, count * bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    *memory = take(alignment, bytes);
    return 0;
}

/* Fails for memory from any other allocator. */
size_t malloc_usable_size(void *memory)
{
    REQUIRE(!memory || (uintptr_t)memory - (uintptr_t)pool < sizeof pool);
    return memory ? ((size_t *)memory)[-1] : 0;
}

void *realloc(void *memory, size_t bytes)
{
    size_t before = malloc_usable_size(memory);
    return memory ? memcpy(take(16, bytes), memory, before < bytes ? before : bytes) : take(16, bytes);
}

void free(void *memory)
{
    pthread_mutex_lock(&lock);
    malloc_usable_size(memory);
    pthread_mutex_unlock(&lock);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static atomic_bool done;
static atomic_uint holds_across_a_pause;

static void *hold_the_lock(void *unused)
{
    while (!done) {
        pthread_mutex_lock(&lock);
        uint64_t pauses = lull_delays_within(LULL_DELAY_PAUSE, UINT64_MAX);
        for (int turn = 0; turn < 20; turn++)
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
        holds_across_a_pause += lull_delays_within(LULL_DELAY_PAUSE, UINT64_MAX) > pauses;
        pthread_mutex_unlock(&lock);
        lull_nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    return unused;
}

int main(void)
{
    REQUIRE(lull_init(HEAP_OPTIONS) == 0);
    pthread_t holder;
    REQUIRE(lull_thread_create(&holder, NULL, hold_the_lock, NULL) == 0);
    do
        in_threads(make_and_check);
    while (holds_across_a_pause < 10);
    done = true;
    lull_thread_join(holder, NULL);
    lull_shutdown();
    return 0;
}
