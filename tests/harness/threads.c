/* The atomics are sequentially consistent: nothing here needs to be fast. */
#include "tests/harness/threads.h"

#include "tests/harness/collectors.h"

#include <glob.h>
#include <signal.h>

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
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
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
