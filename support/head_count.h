/* A count of threads whose return to zero can be awaited. */
#pragma once

#include "support/basics.h"

typedef struct head_count {
    _Atomic uint32_t present, waiting;
} head_count;

void head_count_enter(head_count *count);
void head_count_leave(head_count *count);
void head_count_drain(head_count *count);
/* In the child of a fork, which lacks the threads that were counted. */
void head_count_forget(head_count *count);
