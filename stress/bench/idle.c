/* Works the cache and lets the collector finish. Then sleeps, and prints what the other threads used meanwhile. */
#include "workload.h"

#include <err.h>
#include <sys/resource.h>

static void rest(uint64_t milliseconds)
{
    struct timespec left = {(time_t)(milliseconds / 1000), (long)(milliseconds % 1000 * 1000000)};
    while (lull_nanosleep(&left, &left) != 0)
        ;
}

static double microseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static double others_microseconds(void)
{
    return microseconds(CLOCK_PROCESS_CPUTIME_ID) - microseconds(CLOCK_THREAD_CPUTIME_ID);
}

static long others_sleeps(void)
{
    struct rusage process, thread;
    getrusage(RUSAGE_SELF, &process);
    getrusage(RUSAGE_THREAD, &thread);
    return process.ru_nvcsw - thread.ru_nvcsw;
}

int main(int argc, char **argv)
{
    uint64_t size = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
    if (size == 0)
        errx(2, "usage: idle ENTRIES MILLISECONDS");
    uint64_t milliseconds = strtoull(argv[2], NULL, 10);
    if (lull_init(NULL) != 0)
        errx(1, "%s", lull_last_error());
    const workload *cache = workload_named(workloads, "cache");
    void *table = cache->setup(size);
    for (uint64_t i = 0; i < 4 * size; i++)
        cache->serve(table, i, scramble(i + 1));
    rest(6 * milliseconds); /* a quiet process collects and shrinks first */

    long sleeps = others_sleeps();
    double time = others_microseconds();
    rest(milliseconds);
    time = others_microseconds() - time;
    printf("{\"microseconds\":%.0f,\"wakeups\":%ld}\n", time > 0 ? time : 0, others_sleeps() - sleeps);
    lull_keep_alive(table);
    lull_shutdown();
    return 0;
}
