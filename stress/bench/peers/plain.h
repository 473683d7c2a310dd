/* The part of lull.h's core that needs no collector: references as plain pointers, and arrays.
 * The including header supplies lull_alloc_bytes and peer_alloc_zeroed. */
#include <stddef.h>

/* The const member makes `a->f = b->f` and `*a = *b` compile errors, as they must be in lull. */
#define LULL_REF(T)       \
    union {               \
        T *const checked; \
        T *raw;           \
    }
#define LULL_TYPE(T, ...) extern int peer_needs_no_descriptor
#define LULL_GET(object, field) ((object)->field.checked)
#define LULL_SET(object, field, value) ((void)((object)->field.raw = (value)))

typedef struct lull_array {
    size_t length;
    void *slots[];
} lull_array;

static inline lull_array *lull_array_new(size_t length)
{
    lull_array *array = peer_alloc_zeroed(sizeof *array + length * sizeof(void *));
    array->length = length;
    return array;
}

static inline size_t lull_array_length(const lull_array *array)
{
    return array->length;
}
static inline void *lull_array_get(const lull_array *array, size_t i)
{
    return array->slots[i];
}
static inline void lull_array_set(lull_array *array, size_t i, void *value)
{
    array->slots[i] = value;
}
static inline const char *lull_last_error(void)
{
    return "";
}
static inline void lull_safepoint(void)
{
}
static inline void lull_shutdown(void)
{
}
