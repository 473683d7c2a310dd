#include "support/thread_group.h"

#include "support/basics.h"

bool thread_group_start(thread_group *group, unsigned count)
{
    for (; group->count < count; group->count++)
        if (!os_thread_start(&group->threads[group->count], group->name, group->run, group->context))
            return false;
    return true;
}

void thread_group_stop(thread_group *group)
{
    store_relaxed(group->quitting, true); /* the signal publishes it */
    event_count_signal(&group->work, INT_MAX);
    while (group->count)
        os_thread_join(group->threads[--group->count]);
}

bool thread_group_continues(const thread_group *group, uint32_t *seen)
{
    *seen = event_count_read(&group->work);
    return !load_relaxed(group->quitting);
}

uint64_t thread_group_processor_time(const thread_group *group)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < group->count; i++)
        total += os_processor_time(group->threads[i]);
    return total;
}
