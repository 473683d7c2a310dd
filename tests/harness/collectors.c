#include "tests/harness/collectors.h"

#include "tests/harness/output.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define TWO_WORKERS " -XX:ParallelGCThreads=2"

static const char *const selections[COLLECTORS] = {
    [G1] = "-XX:+UseG1GC" TWO_WORKERS,
    [CMS] = "-XX:+UseConcMarkSweepGC" TWO_WORKERS,
    [CMS_SERIAL_YOUNG] = "-XX:+UseConcMarkSweepGC -XX:-UseParNewGC",
    [PARALLEL] = "-XX:+UseParallelGC" TWO_WORKERS,
    [PARALLEL_SERIAL_OLD] = "-XX:+UseParallelGC -XX:-UseParallelOldGC" TWO_WORKERS,
    [PARNEW] = "-XX:+UseParNewGC" TWO_WORKERS,
    [SERIAL] = "-XX:+UseSerialGC",
};

void start_heap(int collector, const char *format, ...)
{
    char text[1024];
    int length =
        snprintf(text, sizeof text,
                 "%s -XX:+VerifyBeforeGC -XX:+VerifyDuringGC -XX:+VerifyAfterGC -XX:-VerifyEscapes -XX:-VerifyStores ",
                 selections[collector]);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + length, sizeof text - (size_t)length, format, arguments);
    va_end(arguments);
    capture(STDOUT_FILENO);
    ck_assert_msg(lull_init(text) == 0, "%s", lull_last_error());
}

const char *stop_heap(void)
{
    lull_shutdown();
    return captured(STDOUT_FILENO);
}

bool is_concurrent(int collector)
{
    return collector < PARALLEL;
}

const char *concurrent_collect(int collector)
{
    return is_concurrent(collector) ? "-XX:+ExplicitGCInvokesConcurrent" : "";
}

const char *fixed_sizes(int collector)
{
    return collector == PARALLEL || collector == PARALLEL_SERIAL_OLD ? "-XX:-UseAdaptiveSizePolicy" : "";
}

void make_garbage(size_t bytes)
{
    enum { PIECE_BYTES = 1024, HEADER_BYTES = 8 };
    for (size_t made = 0; made < bytes; made += PIECE_BYTES)
        if (!lull_alloc_bytes(PIECE_BYTES - HEADER_BYTES))
            ck_abort_msg("%s", lull_last_error());
}

static uint64_t edens_emptied(void)
{
    lull_stats stats = lull_stats_get();
    return stats.young_pauses + stats.mixed_pauses + stats.full_pauses;
}

void empty_eden(unsigned count)
{
    scrub_stack();
    for (uint64_t goal = edens_emptied() + count; edens_emptied() < goal;)
        make_garbage(8 * KIB);
}

void shake_heap(void)
{
    empty_eden(2);
    lull_collect();
    empty_eden(2);
}

__attribute__((noinline, no_sanitize_address)) void scrub_stack(void)
{
    char below[16 * KIB];
    explicit_bzero(below, sizeof below);
}
