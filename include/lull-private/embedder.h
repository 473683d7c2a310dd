/* What liblull offers an embedder: a library that serves another collector's interface from plain memory, as bdw/
 * does. It is not installed, and changes freely: both sides come from one build.
 *
 * Under an embedder, only the program's own threads lead pauses, and only inside a call that allocates or collects.
 * The program has no typed objects, and may switch stacks without saying so.
 *
 * The lock keeps pauses from beginning, and a thread may take it again. Callbacks run under it. */
#pragma once

#include <lull.h>

/* Which words of an object may be pointers. It never changes or goes away. */
typedef struct lull_layout {
    /* If there is one, it pushes the object's pointers. Unless the object is unreachable, the world is stopped. */
    void (*trace)(void *object, size_t bytes, const struct lull_layout *layout);
    const uint64_t *bitmap; /* null for all of `words` */
    size_t words;
    size_t period; /* the words after which it repeats; 0 if it does not */
} lull_layout;

typedef struct lull_plain_object {
    char *start; /* null if there is none */
    size_t bytes;
    const lull_layout *layout;
    bool is_scanned;
} lull_plain_object;

/* Whose finalizers must wait for an unreachable object's. */
typedef enum lull_finalizer_order {
    LULL_BEFORE_REFERENTS, /* of all that it reaches, and so in a cycle its own */
    LULL_BEFORE_OTHERS,    /* the same, without its pointers to itself */
    LULL_UNORDERED,
    LULL_AFTER_UNORDERED, /* like the first, and it waits for the unordered ones that reach it */
} lull_finalizer_order;

typedef struct lull_finalizer {
    void (*function)(void *object, void *data);
    void *object, *data;
} lull_finalizer;

/* A short link is cleared when its target becomes unreachable, and a long one when no finalizer can reach it either. */
typedef enum lull_link_kind { LULL_SHORT_LINK, LULL_LONG_LINK, LULL_LINK_KINDS } lull_link_kind;

/* A collection has one or more stops, and each has the events from STOPPING to RESUMED. */
typedef enum lull_embedder_event {
    LULL_COLLECTION_BEGINS,
    LULL_STOPPING,
    LULL_STOPPED,
    LULL_MARKING_BEGINS, /* in the first stop */
    LULL_ROOTS_WANTED,
    LULL_MARKING_ENDS, /* in the last */
    LULL_RESUMING,
    LULL_RESUMED,
    LULL_COLLECTION_ENDS,
} lull_embedder_event;

typedef struct lull_embedder {
    bool (*forbids_collection)(void);
    bool (*wants_globals)(void); /* as roots */
    void (*on_event)(lull_embedder_event event);
    void (*on_finalizable)(void *object); /* it has been queued */
    /* Without the lock, on a thread of lull's: the next allocation is to collect with LULL_COLLECT_AS_ASKED. */
    void (*ask_for_collection)(void);
} lull_embedder;

typedef enum lull_collection {
    LULL_START_CYCLE,
    LULL_HELP_CYCLE, /* for one slice */
    LULL_WHOLE_CYCLE,
    LULL_COLLECT_AND_SHRINK,
    LULL_COLLECT_AS_ASKED,
} lull_collection;

typedef struct lull_usage {
    uintptr_t start, end;             /* of the heap's addresses */
    size_t capacity, used, allocated; /* the last since the start */
    size_t finalizers, links, kept;
    unsigned markers;
    int stop_signal;
} lull_usage;

typedef void lull_object_visitor(void *context, lull_plain_object object);

typedef struct lull_embedding {
    /* Sizes are exact. These return null if memory has run out. */
    void *(*allocate_scanned)(size_t bytes);
    void *(*allocate_bytes)(size_t bytes);
    void *(*allocate_described)(size_t bytes, const lull_layout *layout);
    void *(*allocate_aligned)(size_t alignment, size_t bytes);
    /* The object that the pointer points into. */
    lull_plain_object (*find)(const void *pointer);
    /* `free` offers an object to `reuse` until the next collection. That takes what the allocating calls do, and makes
     * a new object if it has none. */
    void (*free)(lull_plain_object object);
    void *(*reuse)(size_t bytes, bool is_scanned, const lull_layout *layout);

    /* A kept object is a root. False if there is no memory, or it was not kept. */
    bool (*keep)(void *object);
    bool (*release)(void *object);
    bool (*is_kept)(const void *object);

    /* Replaces the object's finalizer, or removes it if there is no function. Returns the old one. */
    lull_finalizer (*set_finalizer)(lull_finalizer finalizer, lull_finalizer_order order);
    /* From the queue. It has no function if that is empty. */
    lull_finalizer (*take_finalizer)(void);
    void (*queue_all_finalizers)(void);

    void (*lock)(void);
    void (*unlock)(void);
    /* With the lock: does the rest of a collection's work on finalizers and links, if marking has ended. */
    void (*finish_collection)(void);
    /* These need the lock. A link has the target 0 unless it is registered. */
    uintptr_t (*link_target)(lull_link_kind kind, void **link);
    void (*set_link_target)(lull_link_kind kind, void **link, uintptr_t target);
    void (*add_roots)(uintptr_t start, uintptr_t end);
    void (*remove_roots)(uintptr_t start, uintptr_t end); /* the ranges that lie inside */
    void (*exclude_roots)(uintptr_t start, uintptr_t end);
    void (*forget_exclusions)(void);
    void (*visit_objects)(lull_object_visitor *visit, void *context);
    void (*limit_heap)(size_t bytes); /* 0 leaves only -Xmx */
    bool (*expand_heap)(size_t bytes);
    /* The caller runs on, and must not allocate. */
    void (*stop_others)(void);
    void (*resume_others)(void);
    /* For LULL_ROOTS_WANTED and a layout's `trace`. The words are read at once. */
    void (*push)(const void *start, const void *end);

    /* Attaches the caller. While it is on a stack that is not its own, `*bottom` is that one's cold end. */
    void (*enter_thread)(char *const *bottom);
    /* For a signal handler: whether other threads could get on if this one waited here. */
    bool (*may_wait_here)(void);
    /* Returns whether a cycle is under way afterwards. */
    bool (*collect)(lull_collection what);
    lull_usage (*usage)(void);
} lull_embedding;

/* Starts lull, once. LULL_OPTIONS overrides `options`. Null, with lull_last_error set, if that fails. */
LULL_API const lull_embedding *lull_embed_(const lull_embedder *embedder, const char *options, const char *version);
