/* The workloads as plain C on lull: no types, no barrier and no free. */
#include <stddef.h>

void *lull_malloc(size_t bytes);
void *lull_malloc_bytes(size_t bytes);
void *lull_call_blocking(void *(*call)(void *), void *argument);
void lull_collect(void);
int lull_init(const char *options);
int lull_thread_attach(const char *name);
void lull_thread_detach(void);

#define peer_alloc_zeroed lull_malloc
#define lull_alloc_bytes lull_malloc_bytes /* not zeroed: the workloads write before they read */
#define LULL_NEW(T) ((T *)lull_malloc(sizeof(T)))
#include "stress/bench/peers/plain.h"
