/* What lull-kv uses of lull.h, on malloc and free. */
#ifndef KV_PEER_H
#define KV_PEER_H

#include "stress/bench/peers/malloc/lull.h"

#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>

#undef DROP
#define LULL_VERSION "on malloc"
#define DROP peer_drop
#define DROP_FREES true

/* Frees one call late, because the table's loops read `next` from the entry that they have just dropped. */
static inline void peer_drop(void *object)
{
    static _Thread_local void *last;
    free(last);
    last = object;
}

#define LULL_NEW_PERMANENT LULL_NEW
#define LULL_NEW_SIZED(T, extra_bytes) ((T *)memset(malloc(sizeof(T) + (extra_bytes)), 0, sizeof(T)))
#define LULL_EXCHANGE(object, field, value)       \
    __extension__({                               \
        void *peer_old = LULL_GET(object, field); \
        LULL_SET(object, field, value);           \
        peer_old;                                 \
    })

typedef void lull_handle;
#define lull_handle_new(object) (object)
#define lull_handle_get(handle) (handle)
#define lull_handle_free(handle) ((void)(handle))

#define lull_thread_create pthread_create
#define lull_thread_join pthread_join

/* There is no limit, and no collection to count. */
typedef struct lull_stats {
    uint64_t max_bytes, used_bytes, live_bytes, committed_bytes, allocated_bytes, metadata_bytes;
    uint64_t pauses, young_pauses, mixed_pauses, full_pauses, missed_pauses, concurrent_cycles;
    uint64_t pause_target_ns, longest_pause_ns, total_pause_ns, total_stall_ns;
} lull_stats;
#define lull_stats_get() ((lull_stats){.max_bytes = INT64_MAX})
#define lull_delay_quantile_ns(kind, quantile) UINT64_C(0)
#define lull_delays_within(kind, nanoseconds) UINT64_C(0)
#define lull_metrics_write(to) ((void)(to), -1)
#define lull_histogram_write lull_metrics_write
#define lull_heap_dump lull_metrics_write
#define lull_type_paths_write(to, name) ((void)(to), (void)(name), -1)

#endif
