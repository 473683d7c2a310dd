#include "barriers/barrier.h"

void barrier_flush(barrier *barrier, mutator *thread)
{
    if (thread->overwritten)
        chunk_push(barrier->pool, barrier->grey, thread->overwritten);
    thread->overwritten = NULL;
    remembered_flush(&barrier->log, &thread->remembered);
}
