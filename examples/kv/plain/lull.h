/* With this folder first in the include path, lull-kv is plain C: memory comes from lull_malloc, no type is declared,
 * and references are ordinary pointers. */
#ifndef KV_PLAIN_LULL_H
#define KV_PLAIN_LULL_H

#include_next <lull.h>

#undef LULL_REF
#undef LULL_TYPE
#undef LULL_NEW
#undef LULL_NEW_SIZED
#undef LULL_NEW_PERMANENT
#undef LULL_GET
#undef LULL_SET
#undef LULL_EXCHANGE

#define LULL_REF(T) T * /* NOLINT(bugprone-macro-parentheses) */
#define LULL_TYPE(...) extern int plain_memory_needs_no_type
#define LULL_NEW(T) ((T *)lull_malloc(sizeof(T)))
#define LULL_NEW_SIZED(T, extra_bytes) ((T *)lull_malloc(sizeof(T) + (extra_bytes)))
#define LULL_NEW_PERMANENT LULL_NEW
#define LULL_GET(object, field) ((object)->field)
#define LULL_SET(object, field, value) ((void)((object)->field = (value)))
#define LULL_EXCHANGE(object, field, value) __atomic_exchange_n(&(object)->field, value, __ATOMIC_RELAXED)
#define lull_alloc_bytes lull_malloc_bytes

typedef struct plain_array {
    size_t length;
    void *slots[];
} plain_array;

static inline plain_array *plain_array_new(size_t length)
{
    plain_array *array = LULL_NEW_SIZED(plain_array, length * sizeof(void *));
    if (array)
        array->length = length;
    return array;
}

#define lull_array plain_array
#define lull_array_new plain_array_new
#define lull_array_length(array) ((array)->length)
#define lull_array_get(array, index) ((array)->slots[index])
#define lull_array_set(array, index, value) ((void)((array)->slots[index] = (value)))

#endif
