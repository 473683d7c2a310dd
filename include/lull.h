/* lull: a concurrent, generational garbage collector for multithreaded C servers.
 *
 * Pointers to plain memory, from lull_malloc, may be in stacks, globals, thread-locals and other plain memory.
 * Typed objects, from LULL_NEW, can move, and have three rules:
 * 1. In an attached thread, a pointer in a local variable or an argument keeps its object alive and in place.
 * 2. A pointer inside an object is a LULL_REF, read with LULL_GET and written with LULL_SET.
 * 3. Anywhere else, keep a handle instead of the pointer.
 *
 * An int call returns 0 on success; one that mirrors a libc call returns what that call does. */
#ifndef LULL_H
#define LULL_H

#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/types.h>
#include <time.h>
#include <ucontext.h>

#include "lull/calls.h"
#include "lull/inline.h"
#include "lull/libc.h"
#include "lull/macros.h"
#include "lull/operations.h"
#include "lull/version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Start, stop, control */

/* Reads `options` (may be NULL), then LULL_OPTIONS, and attaches the caller. A later call only attaches. */
LULL_API int lull_init(const char *options);
/* This thread's last failure, as a sentence. */
LULL_API const char *lull_last_error(void);
/* Optional. The call that matches the first lull_init frees everything. If another thread is still attached, it warns
 * and leaves lull running. Calls that other threads make meanwhile either work, or fail as they do before lull_init. */
LULL_API void lull_shutdown(void);
/* Returns after a complete collection. It is a full pause unless -XX:+ExplicitGCInvokesConcurrent is set. */
LULL_API void lull_collect(void);
/* Changes an option that can change while running, such as the pause target or the log. */
LULL_API int lull_set_option(const char *option);

/* Plain memory. Any aligned word in a stack, a global, a thread-local or this memory keeps the object that it points
 * into, or just past, alive and in place. The first call starts lull if need be. Failure is NULL, with errno set. */

/* Zeroed, and aligned as malloc's. */
LULL_API void *lull_malloc(size_t bytes);
LULL_API void *lull_calloc(size_t count, size_t size);
/* `alignment` is a power of two, up to 1 GiB. */
LULL_API void *lull_aligned_alloc(size_t alignment, size_t bytes);
/* For data without pointers: never scanned, and not zeroed. */
LULL_API void *lull_malloc_bytes(size_t bytes);
/* A block from lull_malloc_bytes stays unscanned. The old block stays valid while anything points to it. Aborts if
 * `pointer` is neither NULL nor the start of a block from these calls. */
LULL_API void *lull_realloc(void *pointer, size_t bytes);
/* The plain or typed object that a pointer points into, and its usable size; NULL and 0 if there is none. */
LULL_API void *lull_base_of(const void *pointer);
LULL_API size_t lull_size_of(const void *pointer);

/* Figures. New fields go at the end. */

typedef struct lull_stats {
    uint64_t used_bytes;      /* objects, dead or alive, with their headers */
    uint64_t live_bytes;      /* an estimate of what is alive now; at least marked_bytes */
    uint64_t committed_bytes; /* the heap's present size, between -Xms and -Xmx */
    uint64_t max_bytes;
    uint64_t allocated_bytes; /* since lull_init */
    uint64_t direct_bytes;
    uint64_t metadata_bytes;
    uint64_t young_pauses, mixed_pauses, full_pauses;
    uint64_t concurrent_cycles; /* completed */
    uint64_t total_pause_ns, longest_pause_ns;
    uint64_t total_stall_ns; /* the time that lull has delayed threads outside pauses, summed over them */

    uint64_t pauses;          /* of every kind: also initial mark, remark and cleanup */
    uint64_t missed_pauses;   /* longer than the target */
    uint64_t pause_target_ns; /* 0 if there is none */
    uint64_t stalls;
    uint64_t eden_bytes, survivor_bytes, old_bytes, large_bytes, permanent_bytes; /* the parts of used_bytes */
    uint64_t eden_capacity_bytes, survivor_capacity_bytes, permanent_max_bytes;
    uint64_t tenuring_threshold; /* young pauses that an object survives before promotion */
    uint64_t copied_bytes, promoted_bytes;
    uint64_t evacuation_failures; /* pauses that ran out of room to copy into */
    uint64_t signalled_stops;     /* times that a thread had to be stopped by the signal */
    uint64_t threads;             /* attached now */
    uint64_t nodes;               /* NUMA nodes that own a part of the heap */
    uint64_t direct_max_bytes;    /* MaxDirectMemorySize */
    uint64_t marked_bytes;        /* what the last major cycle or full pause found alive; 0 before the first */
    uint64_t failed_allocations;  /* in the heap and of direct buffers */
    uint64_t plain_bytes;         /* one more part of used_bytes: plain objects below 16 KiB. The others are large */
    uint64_t plain_scanned_bytes; /* plain objects of any size that may hold pointers */
    uint64_t tracks_pages;        /* 1 while the kernel tracks which pages of plain memory are written */
    uint64_t minor_cycles;        /* those of concurrent_cycles that could free only new plain objects */
} lull_stats;

typedef struct lull_node_stats {
    uint64_t system_index; /* the kernel's number for the node */
    uint64_t max_bytes;    /* its share of the heap */
    uint64_t allocated_bytes;
    uint64_t copied_local_bytes, copied_remote_bytes; /* to this node, by its own workers and by others */
    uint64_t stolen_local, stolen_remote;             /* packets of work that this node's workers stole */
} lull_node_stats;

/* These fill `size` bytes. Prefer the two calls below, which pass the size of this header's struct. */
LULL_API void lull_stats_read(lull_stats *stats, size_t size);
LULL_API void lull_node_stats_read(unsigned node, lull_node_stats *stats, size_t size);

/* The figures as they are now. */
static inline lull_stats lull_stats_get(void)
{
    lull_stats stats;
    lull_stats_read(&stats, sizeof stats);
    return stats;
}

/* All zero unless `node` is below lull_stats.nodes. */
static inline lull_node_stats lull_node_stats_get(unsigned node)
{
    lull_node_stats stats;
    lull_node_stats_read(node, &stats, sizeof stats);
    return stats;
}

typedef enum lull_delay { LULL_DELAY_PAUSE, LULL_DELAY_STALL } lull_delay;

/* The length that `quantile` (0 to 1) of the pauses or stalls so far did not exceed, to within 4%. */
LULL_API uint64_t lull_delay_quantile_ns(lull_delay kind, double quantile);
/* How many of them took at most `nanoseconds`, to the same precision. */
LULL_API uint64_t lull_delays_within(lull_delay kind, uint64_t nanoseconds);

typedef enum lull_space {
    LULL_SPACE_NONE,
    LULL_SPACE_EDEN,
    LULL_SPACE_SURVIVOR,
    LULL_SPACE_OLD,
    LULL_SPACE_LARGE,
    LULL_SPACE_PERMANENT,
    LULL_SPACE_PLAIN
} lull_space;

/* Where an object lives now, and on which node (-1 outside the heap). */
LULL_API lull_space lull_space_of(const void *object);
LULL_API int lull_node_of(const void *object);

/* Objects. A failed allocation returns NULL and sets errno to ENOMEM. */

/* A reference field. It holds NULL, a typed object's start, any pointer into a plain one, or a word outside the heap.
 */
#define LULL_REF(T) LULL_REF_(T)
/* LULL_TYPE(T, field...); lists T's reference fields, none to 32, at file scope. */
#define LULL_TYPE(...) LULL_TYPE_(__VA_ARGS__, ~)
/* LULL_TYPE_TAIL(T, tail, E, field...); the same for a T that ends in `E tail[]`. */
#define LULL_TYPE_TAIL(T, tail, ...) LULL_TYPE_TAIL_(T, tail, __VA_ARGS__, ~)
/* LULL_TYPE_REFS(T, tail, field...); the same for a T that ends in `LULL_REF(U) tail[]`. */
#define LULL_TYPE_REFS(T, ...) LULL_TYPE_REFS_(T, LULL_KEY_(T), __VA_ARGS__, ~)
/* Stands in those lists for a field that is an E, or an array of them. E has a LULL_TYPE of its own. */
#define LULL_EMBED(E, field) (E, field)

/* A zeroed T. One that needs an alignment of 32 or 64 is never moved. */
#define LULL_NEW(T) ((T *)lull_new_(&LULL_DESCRIPTOR_(T), sizeof(T), __alignof__(T)))
/* The same with a tail, which holds no references unless the type declares them. */
#define LULL_NEW_SIZED(T, extra_bytes) \
    ((T *)lull_new_(&LULL_DESCRIPTOR_(T), lull_add_sizes_(sizeof(T), (extra_bytes)), __alignof__(T)))
/* Collected as usual but never moved. */
#define LULL_NEW_FIXED(T) ((T *)lull_new_fixed_(&LULL_DESCRIPTOR_(T)))
/* The same with a tail. */
#define LULL_NEW_FIXED_SIZED(T, extra_bytes) \
    ((T *)lull_new_fixed_sized_(&LULL_DESCRIPTOR_(T), lull_add_sizes_(sizeof(T), (extra_bytes))))
/* Never moved, never freed; its fields are roots. */
#define LULL_NEW_PERMANENT(T) ((T *)lull_new_permanent_(&LULL_DESCRIPTOR_(T)))

/* Reads a reference, as an acquire load. */
#define LULL_GET(object, field) ((LULL_POINTER_((object)->field))lull_load_((void *const *)&(object)->field.lull_raw_))
/* Writes a reference, as a release store. */
#define LULL_SET(object, field, value) LULL_SET_(object, field, value, LULL_JOIN_(lull_holder_, __COUNTER__, _))
/* Writes `desired` if the field holds `expected`, and returns whether it did. */
#define LULL_CAS(object, field, expected, desired)                                 \
    lull_cas_(LULL_SLOT_((object)->field), LULL_VALUE_((object)->field, expected), \
              LULL_VALUE_((object)->field, desired))
/* Writes a reference, and returns the one that it replaced. */
#define LULL_EXCHANGE(object, field, value)      \
    LULL_RESULT_(LULL_POINTER_((object)->field), \
                 lull_exchange_(LULL_SLOT_((object)->field), LULL_VALUE_((object)->field, value)))
/* memmove for structs that hold references; a NULL `from` clears. */
#define LULL_COPY(T, to, from, count) \
    lull_copy_(&LULL_DESCRIPTOR_(T), LULL_AS_(T *, to), LULL_AS_(const T *, from), (count))

/* The type of a pointer to a LULL_REF(T), or to a local `T *`: what `T **` is without lull. Keep it in a local. */
#define LULL_LINK(T) T *const *
/* A link to the field. */
#define LULL_LINK_TO(object, field) ((LULL_POINTER_((object)->field) const *)LULL_SLOT_((object)->field))
/* LULL_GET through a link. */
#define LULL_LOAD(link) ((LULL_TARGET_(link))lull_load_((void *const *)(link)))
/* LULL_SET through a link. */
#define LULL_STORE(link, value) lull_store_((void **)(uintptr_t)(link), LULL_AS_(LULL_TARGET_(link), value))

/* Zeroed, pointer-free, and aligned for any type that fits, as malloc's blocks are. */
LULL_INLINE void *lull_alloc_bytes(size_t bytes)
{
    return bytes < 16 ? lull_allocate_(LULL_BYTES_HEADER_, bytes)
                      : lull_allocate_aligned_(LULL_BYTES_HEADER_ | LULL_ALIGNED_FLAG_, bytes);
}

/* A copy of the text, as a pointer-free object. */
LULL_API char *lull_strdup(const char *text);
/* Formatted text, as a pointer-free object. NULL, with errno set, if memory runs out or printf would fail. */
LULL_API __attribute__((format(printf, 1, 2))) char *lull_asprintf(const char *format, ...);
LULL_API __attribute__((format(printf, 1, 0))) char *lull_vasprintf(const char *format, va_list arguments);
/* A hash that stays the same when the object moves. */
LULL_API uint64_t lull_identity_hash(const void *object);

/* Arrays of references. An index out of range aborts with a message. */

/* All its elements are NULL. */
LULL_API lull_array *lull_array_new(size_t length);
/* Copies `count` elements, each atomically. The ranges may overlap. */
LULL_API void lull_array_copy(lull_array *to, size_t at, const lull_array *from, size_t start, size_t count);
/* A copy of `array`, which may be NULL, cut to `length` or padded with NULLs. */
LULL_API lull_array *lull_array_resize(const lull_array *array, size_t length);
/* Sorts the first `count` elements, stably. `compare` gets the elements themselves, and may allocate. Fails, leaving
 * the array as it was, if there is no memory for two temporary arrays of that length. */
LULL_API int lull_array_sort(lull_array *array, size_t count,
                             int (*compare)(const void *first, const void *second, void *context), void *context);

/* The number of elements, which never changes. */
LULL_INLINE size_t lull_array_length(const lull_array *array)
{
    return array->lull_length_;
}

/* LULL_GET for an element. */
LULL_INLINE void *lull_array_get(const lull_array *array, size_t index)
{
    return lull_load_(lull_array_slot_(array, index));
}

/* LULL_SET for an element. */
LULL_INLINE void lull_array_set(lull_array *array, size_t index, const void *value)
{
    lull_store_(lull_array_slot_(array, index), value);
}

/* LULL_CAS for an element. */
LULL_INLINE bool lull_array_cas(lull_array *array, size_t index, const void *expected, const void *desired)
{
    return lull_cas_(lull_array_slot_(array, index), expected, desired);
}

/* Threads. The first allocation or handle call attaches a thread; exit or cancellation detaches it. Once a program uses
 * plain memory, every thread stays attached until it ends. */

/* These nest: on an attached thread, a pair leaves it as it was, with its old name. Inside a blocking call, the thread
 * may use objects between the two. `name` may be NULL. */
LULL_API int lull_thread_attach(const char *name);
LULL_API void lull_thread_detach(void);
/* Pins `argument` until the thread runs, and its result until lull_thread_join returns it. */
LULL_API int lull_thread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                                void *argument);
LULL_API int lull_thread_join(pthread_t thread, void **result);

/* Runs `call` so that pauses neither stop it nor wait for it. It may use the non-reference bytes of objects that its
 * argument or its callers point to. It must not use references or allocate. */
LULL_API void *lull_call_blocking(void *(*call)(void *), void *argument);
/* For a callback from a blocking call: runs `call`, which may use references and allocate. */
LULL_API void *lull_call_managed(void *(*call)(void *), void *argument);
/* LULL_BLOCKING(function, argument...): a blocking call with up to six arguments, converted as in a direct call. */
#define LULL_BLOCKING(...) LULL_BLOCKING_(__VA_ARGS__)
/* LULL_MANAGED(function, argument...): the same for lull_call_managed. */
#define LULL_MANAGED(...) LULL_MANAGED_(__VA_ARGS__)

/* The libc calls of these names, declared as blocking. */
LULL_API ssize_t lull_read(int descriptor, void *bytes, size_t count);
LULL_API ssize_t lull_write(int descriptor, const void *bytes, size_t count);
LULL_API int lull_poll(struct pollfd *descriptors, nfds_t count, int timeout);
LULL_API int lull_epoll_wait(int descriptor, struct epoll_event *events, int capacity, int timeout);
LULL_API int lull_nanosleep(const struct timespec *duration, struct timespec *remaining);
LULL_API int lull_mutex_lock(pthread_mutex_t *mutex);
LULL_API int lull_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
LULL_API int lull_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline);

/* Stops here if a pause is waiting. Call it in long loops that do not allocate. */
LULL_INLINE void lull_safepoint(void)
{
    /* relaxed: only a hint; the slow path orders the handshake. */
    if (__builtin_expect(__atomic_load_n(&lull_self_()->poll, __ATOMIC_RELAXED), 0))
        lull_safepoint_slow_();
}

/* Roots */

typedef struct lull_handle lull_handle;

/* A root that any thread may use. NULL if memory runs out. */
LULL_API lull_handle *lull_handle_new(const void *object);
/* A handle whose object also keeps its address. */
LULL_API lull_handle *lull_pin(const void *object);
/* The object, at its present address. */
LULL_API void *lull_handle_get(const lull_handle *handle);
/* Makes the handle hold, or pin, another object or NULL. */
LULL_API void lull_handle_set(lull_handle *handle, const void *object);
/* Ends a handle or a pin. NULL is ignored. */
LULL_API void lull_handle_free(lull_handle *handle);

/* Registers a range that is scanned like a stack. Remove it before it goes away. */
LULL_API int lull_roots_add(void *start, size_t bytes);
LULL_API void lull_roots_remove(void *start);

/* Keeps the object alive and in place up to this point. */
LULL_INLINE void lull_keep_alive(const void *object)
{
    __asm__ volatile("" : : "r"(object) : "memory");
}

/* Fibers. lull must know every stack that uses it, and every switch. A NULL `to` is the calling thread's own stack.
 * A fiber may resume on another thread. Its start function must take its objects from handles or other roots. */

typedef struct lull_fiber lull_fiber;

/* Registers a stack of at least 16 KiB, given by its lowest address. Below the fiber's deepest frame, leave 4 KiB and
 * getauxval(AT_MINSIGSTKSZ) bytes for lull. */
LULL_API lull_fiber *lull_fiber_new(void *stack, size_t bytes);
/* Forgets a fiber that is not running. Its stack is never read afterwards. */
LULL_API void lull_fiber_free(lull_fiber *fiber);
/* Calls `jump(argument)`, which does nothing but switch to the stack of `to`, and returns when this one is resumed. */
LULL_API void lull_fiber_switch(lull_fiber *to, void (*jump)(void *), void *argument);
/* The same with swapcontext. It takes lull's signal out of the mask of `resume`. */
LULL_API void lull_fiber_swapcontext(lull_fiber *to, ucontext_t *save, ucontext_t *resume);
/* A fiber's last use of lull and its objects, just before it returns or jumps to `to`. It may be started again. */
LULL_API void lull_fiber_finish(lull_fiber *to);
/* Writes a pointer into a parked fiber's stack. `slot` is the address of a pointer variable there. An ordinary store is
 * safe only in a program that uses plain memory and does not set -XX:+PrivateStacks. */
LULL_API void lull_fiber_store(lull_fiber *fiber, void *slot, const void *object);

/* Weak references and weak maps. Both are objects, which any thread may use. A target, key or value is the start of a
 * typed object, any pointer into a plain one, or a word outside the heap, which never dies. */

typedef struct lull_weak lull_weak;
typedef struct lull_weak_map lull_weak_map;

/* A reference that does not keep its target alive. */
LULL_API lull_weak *lull_weak_new(const void *object);
/* NULL once a collection has found the target unreachable. */
LULL_API void *lull_weak_get(const lull_weak *weak);

typedef struct lull_soft lull_soft;

/* A reference for caches, which keeps its target only while there is room. Once half of the heap is alive, making one
 * weakens some that have not been read lately. All are weakened before an allocation fails or a handler runs. */
LULL_API lull_soft *lull_soft_new(const void *object);
/* NULL once it has been weakened and a collection has found the target unreachable. */
LULL_API void *lull_soft_get(lull_soft *soft);

/* Keyed by identity. An entry keeps its value alive while the map and the key are reachable by other paths. */
LULL_API lull_weak_map *lull_weak_map_new(void);
/* Adds or replaces an entry. A NULL value removes it. */
LULL_API int lull_weak_map_set(lull_weak_map *map, const void *key, const void *value);
/* NULL if there is no entry. */
LULL_API void *lull_weak_map_get(const lull_weak_map *map, const void *key);
/* The entries whose keys no collection has found unreachable. */
LULL_API size_t lull_weak_map_count(const lull_weak_map *map);

/* Native resources */

/* Calls `clean(native)` once after the object dies, on the cleaner thread. `native` is outside the heap, or points into
 * plain memory, which then lives until the call has returned and must not lead back to the object. */
LULL_API int lull_on_collect(const void *object, void (*clean)(void *), void *native);
/* Runs the object's cleaners on this thread, and never again. */
LULL_API void lull_clean_now(const void *object);

/* An object that owns zeroed bytes outside the heap, which are aligned to 16 and never move. */
typedef struct lull_buffer lull_buffer;

/* The bytes count against -XX:MaxDirectMemorySize. */
LULL_API lull_buffer *lull_buffer_new(size_t bytes);
/* A local pointer into the data keeps the buffer alive. A freed buffer has NULL and 0. */
LULL_API void *lull_buffer_data(const lull_buffer *buffer);
LULL_API size_t lull_buffer_size(const lull_buffer *buffer);
/* Frees the bytes now. Freeing twice is harmless. */
LULL_API void lull_buffer_free(lull_buffer *buffer);

/* Running out */

typedef enum lull_shortage { LULL_SHORTAGE_HEAP, LULL_SHORTAGE_DIRECT } lull_shortage;
/* Returns true if it has dropped something; lull then collects and tries again, up to 16 times. */
typedef bool lull_shortage_handler(lull_shortage kind, size_t bytes, void *context);

/* Sets or, given NULL, removes the handler. It runs before an allocation fails, on the allocating thread, and on one
 * thread at a time. It must not switch fibers. */
LULL_API int lull_on_shortage(lull_shortage_handler *handler, void *context);
/* The share of the limit that is taken, from 0 to 1. For the heap, that is marked_bytes over max_bytes. */
LULL_API double lull_pressure(lull_shortage kind);

#ifdef __cplusplus
}
#endif

#ifdef LULL_CHECKED
#include "lull/checked.h"
#endif

#ifdef __cplusplus
#include "lull/handle.h"
#endif

#endif
