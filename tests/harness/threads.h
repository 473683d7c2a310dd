/* Threads for tests. Every wait here is declared to lull. */
#ifndef LULL_TESTS_THREADS_H
#define LULL_TESTS_THREADS_H

#include <lull.h>
#include <stdatomic.h>

pthread_t spawn(void *(*start)(void *), void *argument);
void *join(pthread_t thread);
/* A short sleep, for loops that wait. */
void nap(void);
void await_count(atomic_int *counter, int count);

enum { MOST_STEPPERS = 8 };

/* Calls `step` over and over on `threads` threads, numbered from 0, while the caller runs `rounds` of a young pause and
 * lull_collect. Every thread takes steps in every round. Fails the test if a step returns false. */
void step_through_collections(int threads, int rounds, bool (*step)(int thread));

/* Waits until `*thread` has a thread's id, and that thread sleeps in the kernel. */
void await_asleep(atomic_int *thread);

/* Blocks every signal behind libc's back, lull's too. Returns the mask for unmask_signals. */
uint64_t mask_all_signals(void);
void unmask_signals(uint64_t before);
bool a_real_time_signal_is_pending(void);
/* Masks all signals, sets `*masked`, and waits without polling until the stop signal is pending. */
void await_masked_stop_signal(atomic_int *masked);
/* The threads of this process, lull's own included. */
size_t count_process_threads(void);

#endif
