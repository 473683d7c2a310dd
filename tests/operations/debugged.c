/* The program of gdb_test.sh, as C and as C++. Given an argument, it waits for a debugger to set `may_go_on`. */
#include <lull.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef struct item item;
struct item {
    LULL_REF(item) next;
    long number;
};
LULL_TYPE(item, next);

static int is_spinning, may_go_on;

static void *spin(void *unused)
{
    for (__atomic_store_n(&is_spinning, 1, __ATOMIC_RELAXED); __atomic_load_n(&is_spinning, __ATOMIC_RELAXED);)
        continue;
    return unused;
}

__attribute__((noinline)) static void look(const item *first, uint64_t signalled_stops)
{
    __asm__ volatile("" : : "r"(first), "r"(signalled_stops) : "memory");
}

int main(int count, char **words)
{
    (void)words;
    pthread_t spinner;
    if (lull_init("-Xmx16m") != 0)
        return 1;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    dprintf(STDOUT_FILENO, "started\n");
    while (count > 1 && !__atomic_load_n(&may_go_on, __ATOMIC_RELAXED))
        usleep(1000);
    if (lull_thread_create(&spinner, NULL, spin, NULL) != 0)
        return 1;
    while (!__atomic_load_n(&is_spinning, __ATOMIC_RELAXED))
        sched_yield();
    item *first = LULL_NEW(item), *second = LULL_NEW(item);
    second->number = 42;
    LULL_SET(first, next, second);
    lull_collect();
    __atomic_store_n(&is_spinning, 0, __ATOMIC_RELAXED);
    lull_thread_join(spinner, NULL);
    look(first, lull_stats_get().signalled_stops);
    return 0;
}
