/* lull's core calls on the Boehm-Demers-Weiser collector. */
#define GC_THREADS
#include <gc.h>

#define peer_alloc_zeroed GC_malloc
#define lull_alloc_bytes GC_malloc_atomic /* not zeroed: the workloads write before they read */
#define lull_call_blocking GC_do_blocking
#define lull_collect GC_gcollect
#define LULL_NEW(T) ((T *)GC_malloc(sizeof(T)))
#include "stress/bench/peers/plain.h"

static inline int lull_init(const char *options)
{
    (void)options;
    GC_set_all_interior_pointers(0); /* saves it the extra byte on every object */
    GC_INIT();
    return 0;
}

/* gc.h redirects pthread_create, which registers the thread. */
static inline int lull_thread_attach(const char *name)
{
    return (void)name, 0;
}
static inline void lull_thread_detach(void)
{
}
