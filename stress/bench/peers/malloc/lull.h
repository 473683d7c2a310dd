/* lull's core calls on malloc and free: the cost and the latency of having no collector. */
#include <stdlib.h>
#include <string.h>

#define DROP free
#define peer_alloc_zeroed(size) calloc(1, size)
#define lull_alloc_bytes malloc /* not zeroed: the workloads write before they read */
#define LULL_NEW(T) ((T *)memset(malloc(sizeof(T)), 0, sizeof(T)))
#include "stress/bench/peers/plain.h"

static inline int lull_init(const char *options)
{
    return (void)options, 0;
}
static inline int lull_thread_attach(const char *name)
{
    return (void)name, 0;
}
static inline void lull_thread_detach(void)
{
}
static inline void lull_collect(void)
{
}
static inline void *lull_call_blocking(void *(*call)(void *), void *argument)
{
    return call(argument);
}
