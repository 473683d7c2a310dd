/* The calls of lull_embedding that have files of their own. include/lull-private/embedder.h says what they do. */
#pragma once

#include "collectors/phases/embedding.h"
#include "runtime/core/attach.h"

HOT embedder *embedder_current(void)
{
    return runtime_collector()->parts.embedder;
}

/* lock.c */
void embedded_lock(void);
void embedded_unlock(void);
/* On failure sets the last error. */
bool embedded_prepare_for_forks(void);
void embedded_finish_collection(void);
void embedded_stop_others(void);
void embedded_resume_others(void);
bool embedded_may_wait_here(void);

/* objects.c */
void *embedded_allocate_described(size_t bytes, const lull_layout *layout);
void *embedded_allocate_aligned(size_t alignment, size_t bytes);
lull_plain_object embedded_find(const void *pointer);
void embedded_free(lull_plain_object object);
void *embedded_reuse(size_t bytes, bool is_scanned, const lull_layout *layout);
void embedded_visit_objects(lull_object_visitor *visit, void *context);

/* tables.c */
bool embedded_keep(void *object);
bool embedded_release(void *object);
bool embedded_is_kept(const void *object);
lull_finalizer embedded_set_finalizer(lull_finalizer finalizer, lull_finalizer_order order);
lull_finalizer embedded_take_finalizer(void);
void embedded_queue_all_finalizers(void);
uintptr_t embedded_link_target(lull_link_kind kind, void **link);
void embedded_set_link_target(lull_link_kind kind, void **link, uintptr_t target);
void embedded_add_roots(uintptr_t start, uintptr_t end);
void embedded_remove_roots(uintptr_t start, uintptr_t end);
void embedded_exclude_roots(uintptr_t start, uintptr_t end);
void embedded_forget_exclusions(void);
