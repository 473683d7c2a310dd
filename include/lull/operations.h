/* Watching a running lull: metrics, events, and finding out why memory grows. lull.h includes this.
 *
 * Any thread may make these calls, also in a blocking call, and no pause waits for their output. During another
 * thread's lull_init or lull_shutdown they work or fail. On failure they set lull_last_error. */
#ifndef LULL_OPERATIONS_H
#define LULL_OPERATIONS_H

#include "inline.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes Prometheus text (version 0.0.4) and flushes it. Stops no thread. */
LULL_API int lull_metrics_write(FILE *to);

/* These five look at a copy of the process, and stop the program only while the copy is made. */

/* The number and the bytes of each type's live objects. */
LULL_API int lull_histogram_write(FILE *to);
/* The path from a root that keeps the object alive. The caller's own pointer counts only if nothing else does. */
LULL_API int lull_path_write(FILE *to, const void *object);
/* The commonest kinds of path to the live objects of a type, named as in the histogram. */
LULL_API int lull_type_paths_write(FILE *to, const char *type_name);
/* A .heapsnapshot for Chromium's developer tools. `path` is a new file or a folder; NULL means -XX:HeapDumpPath. */
LULL_API int lull_heap_dump(const char *path);
/* Where objects and handles were made, from samples, and how many are still in use. It is binary, for pprof. */
LULL_API int lull_heap_profile_write(FILE *to);

typedef enum lull_event_kind {
    LULL_EVENT_YOUNG,
    LULL_EVENT_MIXED,
    LULL_EVENT_FULL,
    LULL_EVENT_INITIAL_MARK,
    LULL_EVENT_REMARK,
    LULL_EVENT_CLEANUP,
    LULL_EVENT_CYCLE /* a completed concurrent cycle; the others are pauses */
} lull_event_kind;

/* New fields go at the end. The strings that its pointers lead to last as long as the process. */
typedef struct lull_event {
    lull_event_kind kind;
    const char *name;  /* of the kind: "young", "initial_mark", ... */
    const char *cause; /* as in the log; empty for a cycle and its pauses */
    uint64_t id;       /* the log's GC(id), which a cycle shares with its pauses */
    uint64_t start_ns; /* on CLOCK_MONOTONIC */
    uint64_t duration_ns;
    uint64_t stopping_ns;                         /* the part of a pause spent waiting for threads to stop */
    uint64_t used_bytes_before, used_bytes_after; /* for a cycle, the old generation around its sweep */
    uint64_t target_ns;                           /* 0 if there is none */
    const char *missed_because;                   /* NULL unless the pause was longer than its target */
    char late_thread[64];                         /* its name, if missed_because is "late thread" */
    uint64_t dropped; /* the events just before this one that the listener was too slow for */
} lull_event;

typedef struct lull_listener lull_listener;

/* Calls `listen` with each event in order, on a thread of its own. It may block and use lull. NULL on failure. */
LULL_API lull_listener *lull_listener_add(void (*listen)(const lull_event *event, void *context), void *context);
/* Delivers what is pending, and makes no call afterwards. Fails on the listener's own thread. lull_shutdown removes
 * all listeners, and the child of a fork has none. */
LULL_API int lull_listener_remove(lull_listener *listener);

#ifdef __cplusplus
}
#endif

#endif
