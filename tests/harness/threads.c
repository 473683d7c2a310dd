/* The atomics are sequentially consistent: nothing here needs to be fast. */
#include "tests/harness/threads.h"

#include "support/signal_mask.h"
#include "tests/harness/collectors.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>

pthread_t spawn(void *(*start)(void *), void *argument)
{
    pthread_t thread;
    ck_assert_int_eq(lull_thread_create(&thread, NULL, start, argument), 0);
    return thread;
}

void *join(pthread_t thread)
{
    void *result = NULL;
    ck_assert_int_eq(lull_thread_join(thread, &result), 0);
    return result;
}

void nap(void)
{
    lull_nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

void await_count(atomic_int *counter, int count)
{
    while (*counter < count)
        nap();
}

typedef struct stepper {
    pthread_t thread;
    bool (*step)(int thread);
    int index;
    atomic_int steps, failures;
    atomic_bool finished;
} stepper;

static void *take_steps(void *argument)
{
    stepper *self = argument;
    while (!self->finished) {
        if (!self->step(self->index))
            self->failures++;
        self->steps++;
    }
    return NULL;
}

void step_through_collections(int threads, int rounds, bool (*step)(int thread))
{
    enum { STEPS_A_ROUND = 10 };
    stepper steppers[MOST_STEPPERS];
    for (int i = 0; i < threads; i++) {
        steppers[i] = (stepper){.step = step, .index = i};
        steppers[i].thread = spawn(take_steps, &steppers[i]);
    }
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < threads; i++)
            await_count(&steppers[i].steps, steppers[i].steps + STEPS_A_ROUND);
        empty_eden(1);
        lull_collect();
    }
    for (int i = 0; i < threads; i++)
        steppers[i].finished = true;
    for (int i = 0; i < threads; i++) {
        join(steppers[i].thread);
        ck_assert_int_eq(steppers[i].failures, 0);
    }
}

void await_asleep(atomic_int *thread)
{
    await_count(thread, 1);
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", *thread);
    for (; state != 'S'; nap()) {
        FILE *file = fopen(path, "r");
        ck_assert(file && fscanf(file, "%*s (%*[^)]) %c", &state) == 1);
        fclose(file);
    }
}

uint64_t mask_all_signals(void)
{
    sigset_t all;
    uint64_t before;
    sigfillset(&all);
    os_mask_signals(SIG_BLOCK, all.__val, &before);
    return before;
}

void unmask_signals(uint64_t before)
{
    os_mask_signals(SIG_SETMASK, &before, NULL);
}

bool a_real_time_signal_is_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        if (sigismember(&pending, number))
            return true;
    return false;
}

void await_masked_stop_signal(atomic_int *masked)
{
    mask_all_signals();
    for (*masked = 1; !a_real_time_signal_is_pending();)
        sched_yield();
}

size_t count_process_threads(void)
{
    glob_t tasks;
    ck_assert_int_eq(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    size_t count = tasks.gl_pathc;
    globfree(&tasks);
    return count;
}
