/* The roots that the program registers: handles, pins and ranges.
 *
 * The lock guards the ranges. It is held only in no-safepoint sections, so a pause reads them without it. Markers scan
 * the handles concurrently: the table never moves or shrinks, and a free handle holds NULL.
 *
 * A pin of a young object is on one of the lists of young pins. Whoever first sets its link pushes it, in a
 * no-safepoint section or while stacks are settled. Only a later step of a pause reads the lists, so it finds no push
 * half done, and the atomics are relaxed. */
#pragma once

#include "heap/heap.h"
#include "support/index_pool.h"

#include <urcu/list.h>

struct lull_handle {
    uintptr_t object;
    uint32_t next_free;           /* while it is in use, 1 if it pins */
    _Atomic uint32_t next_listed; /* nonzero on a list of pins that may name young objects */
};

typedef struct lull_handle lull_handle;

typedef struct root_range {
    struct cds_list_head link;
    uintptr_t key;
    uint64_t serial; /* tells the results of threads with one identifier apart; 0 for the program's ranges */
    const void *start;
    size_t bytes;
    uint64_t successor; /* the serial of the next thread to have this key, or 0 */
} root_range;

/* Memory that the program was allowed to keep raw pointers to, or in. */
typedef struct root_release {
    _Atomic uintptr_t start;
    _Atomic size_t bytes;
} root_release;

enum { ROOT_RELEASES = 4096 };

typedef struct root_tables {
    pthread_mutex_t lock;
    lull_handle *handles; /* index 0 is none */
    size_t handle_capacity;
    extent handle_space, next_pins; /* the second has a link for each handle, for the fiber table */
    _Atomic size_t handle_end;
    index_pool free_handles;
    struct {
        _Alignas(CACHE_LINE) _Atomic uint32_t first;
    } young_pins[SHARDS];
    _Atomic uint64_t with_young_pins; /* a bit for each of those lists that may have any */
    struct cds_list_head ranges;
    root_release *releases; /* the latest, for VerifyEscapes; null without it */
    _Atomic size_t release_count;
} root_tables;

#define BYTES_PER_HANDLE (sizeof(lull_handle) + sizeof(uint32_t))

/* The handles that go with a heap of this size. */
size_t root_tables_capacity(size_t heap_bytes);
bool root_tables_init(root_tables *tables, size_t handle_capacity);
/* Frees the ranges that are still registered. */
void root_tables_destroy(root_tables *tables);

/* A handle that holds NULL, or null if the table is full. */
lull_handle *root_tables_new_handle(root_tables *tables, bool pins);
/* The handle must hold NULL. */
void root_tables_free_handle(root_tables *tables, lull_handle *handle);
/* Keeps the books for a handle that has changed from one object to another, if it is a pin. */
void root_tables_repin(root_tables *tables, heap *heap, lull_handle *handle, uintptr_t from, uintptr_t to);

/* In a no-safepoint section: notes the end of a pin, a range or a fiber. */
void root_tables_release(root_tables *tables, uintptr_t start, size_t bytes);

void root_tables_add_range(root_tables *tables, root_range *range);
/* From `serial` on, the key means another thread. */
void root_tables_pass_key_on(root_tables *tables, uintptr_t key, uint64_t serial);
/* Unlinks the oldest range that the key meant at `last_serial`; null if there is none. */
root_range *root_tables_remove_range(root_tables *tables, uintptr_t key, uint64_t last_serial);

typedef void pin_visitor(void *context, uintptr_t object);

/* In a pause: visits the young objects that one list's pins name, at a cost that depends on those alone. */
void root_tables_visit_young_pins(root_tables *tables, size_t list, const heap *heap, pin_visitor *visit,
                                  void *context);

/* For a handle that is in use. A free one may say either, and holds NULL. */
static inline bool handle_pins(const lull_handle *handle)
{
    return handle->next_free == 1;
}
