/* The process's one collector. */
#pragma once

#include "collectors/collector.h"
#include "lull.h"
#include "safepoint/safe.h"
#include "support/head_count.h"

/* Null unless lull is running. It cannot change while any thread is attached; the others need runtime/core/visit.h. */
extern collector *_Atomic runtime_instance;

HOT collector *runtime_collector(void)
{
    /* acquire: pairs with lull_init, for threads that are not attached. */
    return atomic_load_explicit(&runtime_instance, memory_order_acquire);
}

/* Keeps lull from starting or stopping meanwhile. Returns the collector, or null. */
collector *instance_lock(void);
void instance_unlock(void);

/* Under that lock: the lull_init calls that await their lull_shutdown, and the threads in a last lull_shutdown. */
extern unsigned instance_starts, instance_closers;
/* See runtime/core/visit.h. */
extern head_count visitors, guests;
