/* Plain memory in exact sizes, without lull_malloc's extra byte. */
#pragma once

#include "heap/plain.h"
#include "safepoint/mutator.h"

typedef struct plain_object {
    char *start; /* null if there is none */
    size_t bytes;
    plain_kind kind;
} plain_object;

/* The calling thread, with lull started and plain memory in use. Null, with the last error set, if that fails. */
mutator *plain_enter(void);
void *plain_allocate(size_t bytes, plain_kind kind);
void *plain_allocate_scanned(size_t bytes);
void *plain_allocate_bytes(size_t bytes);
void *plain_allocate_aligned(size_t alignment, size_t bytes, plain_kind kind);
/* The object that the pointer points into. The caller is running, and so keeps that alive. */
plain_object plain_find(const heap *heap, const void *pointer);
/* As realloc, with `spare` bytes after the new size. */
void *plain_resize(const heap *heap, plain_object old, size_t bytes, size_t spare);
