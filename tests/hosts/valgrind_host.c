/* A correct program with unwritten words wherever lull looks. With an argument, it uses one after a collection. */
#include "workload.h"

#include <stdatomic.h>
#include <ucontext.h>

enum { STACK_BYTES = 64 << 10 };

static ucontext_t home, away;
static atomic_bool is_done;

static int equal(const void *first, const void *second)
{
    return (void)first, (void)second, 0;
}

static void *with_unwritten_locals(void *unused)
{
    long unwritten[64];
    lull_keep_alive(unwritten);
    make_and_check(NULL);
    qsort(unwritten, 8, sizeof unwritten / 8, equal);
    return unused;
}

static void *spin(void *unused)
{
    while (!is_done)
        sched_yield();
    pthread_exit(unused);
}

static void on_fiber(void)
{
    with_unwritten_locals(NULL);
    lull_fiber_finish(NULL);
}

static void run_a_fiber(void)
{
    void *stack = malloc(STACK_BYTES);
    lull_fiber *fiber = lull_fiber_new(stack, STACK_BYTES);
    REQUIRE(fiber && getcontext(&away) == 0);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    away.uc_link = &home;
    makecontext(&away, on_fiber, 0);
    lull_fiber_swapcontext(fiber, &home, &away);
    lull_fiber_free(fiber);
    free(stack);
}

int main(int count, char **words)
{
    REQUIRE(lull_init(HEAP_OPTIONS " -Xlog:gc:/dev/null") == 0);
    char *range = malloc(256);
    lull_roots_add(range, 256);
    if (count > 1) {
        lull_collect();
        lull_keep_alive(range);
        return *(volatile char *)range == 1 ? puts(words[1]) : 0;
    }
    pthread_t spinner, worker;
    REQUIRE(lull_thread_create(&spinner, NULL, spin, NULL) == 0);
    lull_collect();
    is_done = true;
    REQUIRE(lull_thread_join(spinner, NULL) == 0);
    REQUIRE(lull_thread_create(&worker, NULL, with_unwritten_locals, NULL) == 0 && lull_thread_join(worker, NULL) == 0);
    run_a_fiber();
    lull_on_collect(lull_buffer_new(100), free, malloc(8));
    lull_roots_remove(range);
    free(range);
    return 0;
}
