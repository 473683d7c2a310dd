#include "support/head_count.h"

#include "support/os.h"

#include <limits.h>

void head_count_enter(head_count *count)
{
    atomic_fetch_add(&count->present, 1); /* seq_cst: a drain that misses this is seen by the caller's next load */
}

void head_count_leave(head_count *count)
{
    /* seq_cst, here and in the drain: this sees the waiter, or the waiter sees this leave. */
    if (atomic_fetch_sub(&count->present, 1) == 1 && atomic_load(&count->waiting))
        os_wake(&count->present, INT_MAX);
}

void head_count_drain(head_count *count)
{
    atomic_fetch_add(&count->waiting, 1);
    for (uint32_t present; (present = atomic_load(&count->present));)
        os_wait(&count->present, present, OS_FOREVER);
    sub_relaxed(count->waiting, 1);
}

void head_count_forget(head_count *count)
{
    store_relaxed(count->present, 0);
    store_relaxed(count->waiting, 0);
}
