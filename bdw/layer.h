/* libgc.so.1: the interface of the Boehm-Demers-Weiser collector (BDW) 8.2, served by lull. docs/bdw.md has what
 * differs.
 *
 * The variables are the program's to read and write. It may have copied one into its own data, so none is cached. */
#pragma once

#include <lull-private/embedder.h>
#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

typedef unsigned long word;

enum { SUCCESS, DUPLICATE, NO_MEMORY, UNIMPLEMENTED, NOT_FOUND };
enum { KIND_ATOMIC, KIND_NORMAL, KIND_UNCOLLECTABLE, KIND_ATOMIC_UNCOLLECTABLE, FIRST_NEW_KIND };
enum { MOST_KINDS = 64 };

typedef struct stack_base {
    void *bottom;
} stack_base;

/* Defines GC_set_NAME and GC_get_NAME. */
#define ACCESSORS(name, variable)                           \
    EXPORTED void GC_set_##name(__typeof__(variable) value) \
    {                                                       \
        (variable) = value;                                 \
    }                                                       \
    EXPORTED __typeof__(variable) GC_get_##name(void)       \
    {                                                       \
        return variable;                                    \
    }

/* start.c */

extern const lull_embedding *_Atomic started;
const lull_embedding *start(void);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define REFUSE(reason) fail("%s is not supported: %s", __func__, reason)

/* Starts lull if nobody has. acquire: pairs with start. */
static inline const lull_embedding *lull(void)
{
    const lull_embedding *calls = atomic_load_explicit(&started, memory_order_acquire);
    return UNLIKELY(!calls) ? start() : calls;
}

static inline void unlock_at_end(UNUSED const int *unused)
{
    lull()->unlock();
}

/* Holds the allocator lock until the enclosing block ends. */
#define LOCKED __attribute__((cleanup(unlock_at_end), unused)) const int locked = (lull()->lock(), 0)

/* allocate.c */

/* Reasons for an allocation to leave its fast path. Only hints, so relaxed. */
enum { NOT_STARTED = 1, FINALIZERS_QUEUED = 2, HAS_FREED = 4, COLLECTION_ASKED = 8 };
extern _Atomic unsigned attention;

/* `bytes` is exact. These call the out-of-memory function. */
void *allocate(size_t bytes, bool is_scanned, const lull_layout *layout);
void *allocate_uncollectable(size_t bytes, bool is_scanned, const lull_layout *layout);
size_t padded(size_t bytes);

EXPORTED extern int GC_all_interior_pointers;
EXPORTED extern word GC_non_gc_bytes;
extern _Atomic word freed_bytes; /* since the last collection */
EXPORTED void *GC_malloc(size_t bytes);
EXPORTED void *GC_malloc_atomic(size_t bytes);
EXPORTED void *GC_malloc_uncollectable(size_t bytes);
EXPORTED void *GC_malloc_atomic_uncollectable(size_t bytes);
EXPORTED void *GC_realloc(void *pointer, size_t bytes);
EXPORTED void GC_free(void *pointer);
EXPORTED char *GC_strdup(const char *text);
EXPORTED char *GC_strndup(const char *text, size_t most);
EXPORTED void *GC_base(void *pointer);

/* disclaim.c */

bool is_disclaimed(const void *object);
void watch_if_disclaimed(const void *pointer, bool is_freed);

/* kinds.c */

int kind_of_layout(const lull_layout *layout);
EXPORTED void *GC_generic_malloc(size_t bytes, int kind);
EXPORTED void *GC_gcj_malloc(size_t bytes, void *type);

/* collect.c */

extern const lull_embedder callbacks;
EXPORTED extern int GC_dont_gc;
EXPORTED extern word GC_gc_no;

/* finalize.c */

typedef void finalizer_function(void *object, void *data);
void note_finalizable(void *object);
/* When a collection ends: has the next allocation attend to them. */
void announce_finalizers(void);
/* Runs the queued finalizers, or tells the program of them, as it has chosen. */
void attend_to_finalizers(void);
void register_finalizer(lull_finalizer finalizer, lull_finalizer_order order, finalizer_function **old_function,
                        void **old_data);

/* roots.c */

EXPORTED extern int GC_no_dls;
EXPORTED extern void (*GC_push_other_roots)(void);

/* refused.c */

EXPORTED extern int GC_find_leak;

/* statistics.c */

void count_event(lull_embedder_event event);

/* settings.c */

EXPORTED extern int GC_parallel;
EXPORTED extern void (*GC_on_abort)(const char *message);
extern unsigned markers_wanted;
extern word heap_limit;
void warn(const char *format, word argument);

/* threads.c */

void register_first_thread(void);

/* toggle_refs.c */

void update_toggle_refs(void);
void push_toggle_refs(void);
