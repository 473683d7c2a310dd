/* A program that is built with AddressSanitizer against the ordinary library. Its only pointers are in locals whose
 * address is taken, which the sanitizer may move off the stack, and it never calls lull_shutdown. */
#include "workload.h"

#include <stdatomic.h>
#include <string.h>

enum { HELD = 8, DEPTH = 20, COLLECTIONS = 3 };
typedef enum waiting { POLLING, BLOCKING, SPINNING, WAYS } waiting;

typedef struct note {
    LULL_REF(char) text;
    size_t number;
} note;
LULL_TYPE(note, text);

static atomic_int ready;
static atomic_bool finished;

__attribute__((noinline)) static void fill(note **held, size_t depth)
{
    for (size_t i = 0; i < HELD; i++) {
        held[i] = LULL_NEW(note);
        held[i]->number = depth * HELD + i;
        LULL_SET(held[i], text, lull_strdup("a note"));
    }
}

__attribute__((noinline)) static void hold(waiting way, size_t depth) /* NOLINT(misc-no-recursion) */
{
    note *held[HELD];
    fill(held, depth);
    if (depth < DEPTH)
        hold(way, depth + 1);
    else
        ready++;
    while (!finished) {
        if (way == POLLING)
            lull_safepoint();
        else if (way == BLOCKING)
            lull_poll(NULL, 0, 1);
    }
    for (size_t i = 0; i < HELD; i++)
        REQUIRE(held[i]->number == depth * HELD + i && strcmp(LULL_GET(held[i], text), "a note") == 0);
}

static void *run(void *way)
{
    hold((waiting)(uintptr_t)way, 0);
    return NULL;
}

static void *exchange_necklace(void *given)
{
    while (!finished)
        lull_poll(NULL, 0, 1);
    REQUIRE(necklace_intact(given));
    return necklace_new();
}

__attribute__((noinline)) static void create_with_a_necklace(pthread_t *thread)
{
    REQUIRE(pthread_create(thread, NULL, exchange_necklace, necklace_new()) == 0);
}

/* LeakSanitizer must find this memory through the heap, unless the argument says to lose it. */
__attribute__((noinline)) static void keep_native_memory(bool loses)
{
    char **small = lull_alloc_bytes(sizeof *small), **large = lull_alloc_bytes(100000);
    *small = strdup("in a small object");
    *large = strdup("in a large object");
    lull_handle_new(small);
    lull_handle_new(large);
    lull_handle_new(strdup("in a handle"));
    lull_on_collect(small, free, strdup("for a cleaner")); /* NOLINT(clang-analyzer-unix.Malloc) */
    static char **volatile plain[2];
    for (size_t i = 0; i < 2; i++) {
        plain[i] = lull_malloc(i ? 100000 : sizeof(char *));
        *plain[i] = strdup("in a plain object");
    }
    if (loses)
        *large = NULL;
}

int main(int count, char **arguments)
{
    (void)arguments;
    REQUIRE(lull_init("-Xmx16m -XX:+StressGC -Xlog:gc:file=/dev/null") == 0);
    keep_native_memory(count > 1);
    REQUIRE(atexit(lull_collect) == 0);
    pthread_t threads[WAYS], plain;
    create_with_a_necklace(&plain);
    for (uintptr_t way = 0; way < WAYS; way++)
        REQUIRE(lull_thread_create(&threads[way], NULL, run, (void *)way) == 0);
    while (ready < WAYS)
        lull_poll(NULL, 0, 1);
    for (int round = 0; round < COLLECTIONS; round++) {
        for (uint64_t pauses = lull_stats_get().pauses; lull_stats_get().pauses == pauses;)
            lull_alloc_bytes(1000);
        lull_collect();
    }
    finished = true;
    for (size_t way = 0; way < WAYS; way++)
        lull_thread_join(threads[way], NULL);
    void *result;
    lull_collect();
    REQUIRE(pthread_join(plain, &result) == 0 && necklace_intact(result));
    return 0;
}
