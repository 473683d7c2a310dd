/* Looking at the whole heap without holding up the program: the world stops only while the process is copied, and the
 * copy does the walking.
 *
 * The copy is made with the gate closed and the world stopped, so its heap is as a full pause would find it, and
 * nothing there changes. Other threads may have held any lock, so a job takes none: no malloc and no stdio.
 *
 * The host cannot tell. No fork handler runs, no SIGCHLD is sent and its own waits do not see the copy. The table of
 * descriptors is shared and not copied, so what the host closes meanwhile is closed at once. */
#pragma once

#include "collectors/collector.h"

/* Runs in the copy. `answer` starts zeroed, and is the only memory in which the caller sees its changes. */
typedef void snapshot_job(collector *gc, const void *question, void *answer);

typedef struct snapshot_order {
    collector *gc;
    const char *purpose;
    snapshot_job *job;
    const void *question;
    size_t answer_bytes;
} snapshot_order;

/* Takes an order, and returns the job's answer. The caller is safe and cannot be cancelled. On failure sets the last
 * error, a sentence that starts "Could not `purpose`". */
void *snapshot_take(void *context);
void snapshot_free(void *answer, size_t answer_bytes);

/* The rest is for jobs, which free nothing. */

_Noreturn void snapshot_fail(int error_number);
/* Zeroed, and backed as it is touched. */
void *snapshot_memory(size_t bytes);

/* An array that grows, and may move when it does. */
#define GROWING(T)              \
    struct {                    \
        T *items;               \
        size_t count, capacity; \
    }

void *snapshot_grow(void *items, size_t *capacity, size_t item_bytes);

#define APPEND(array, ...)                                                                          \
    do {                                                                                            \
        if ((array).count == (array).capacity)                                                      \
            (array).items = snapshot_grow((array).items, &(array).capacity, sizeof *(array).items); \
        (array).items[(array).count++] = (__typeof__(*(array).items)){__VA_ARGS__};                 \
    } while (0)
