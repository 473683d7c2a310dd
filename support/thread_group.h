/* Some of lull's own threads, which run one function and sleep on one event count. */
#pragma once

#include "support/event_count.h"

enum { MAX_WORKERS = 256 };

typedef struct thread_group {
    const char *name;
    void *(*run)(void *context);
    void *context;
    event_count work;
    _Atomic bool quitting;
    unsigned count; /* the child of a fork resets it */
    pthread_t threads[MAX_WORKERS];
} thread_group;

/* Starts threads until there are `count`. On failure sets the last error. */
bool thread_group_start(thread_group *group, unsigned count);
void thread_group_stop(thread_group *group);
/* For the top of a member's loop: reads the event count. False if the thread must end. */
bool thread_group_continues(const thread_group *group, uint32_t *seen);
uint64_t thread_group_processor_time(const thread_group *group);
