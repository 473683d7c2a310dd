/* The calls of a program that is built with GC_DEBUG. Its objects are ordinary ones, without a header. */
#include "layer.h"

#include <stddef.h>

EXPORTED const size_t GC_debug_header_size = 0;

EXPORTED size_t GC_get_debug_header_size(void)
{
    return GC_debug_header_size;
}

/* Both ABIs let these leave the file and the line unread. */
#define ORDINARY(name, ordinary, parameters, ...) \
    EXPORTED void *GC_debug_##name parameters     \
    {                                             \
        return ordinary(__VA_ARGS__);             \
    }
#define ALLOCATOR(name, ordinary) ORDINARY(name, ordinary, (size_t bytes), bytes)

ALLOCATOR(malloc, GC_malloc)
ALLOCATOR(malloc_replacement, GC_malloc)
ALLOCATOR(malloc_stubborn, GC_malloc)
ALLOCATOR(malloc_ignore_off_page, GC_malloc)
ALLOCATOR(malloc_atomic, GC_malloc_atomic)
ALLOCATOR(malloc_atomic_ignore_off_page, GC_malloc_atomic)
ALLOCATOR(malloc_uncollectable, GC_malloc_uncollectable)
ALLOCATOR(malloc_atomic_uncollectable, GC_malloc_atomic_uncollectable)
ORDINARY(generic_or_special_malloc, GC_generic_malloc, (size_t bytes, int kind), bytes, kind)
ORDINARY(gcj_malloc, GC_gcj_malloc, (size_t bytes, void *type), bytes, type)
ORDINARY(strdup, GC_strdup, (const char *text), text)
ORDINARY(strndup, GC_strndup, (const char *text, size_t most), text, most)
ORDINARY(realloc, GC_realloc, (void *pointer, size_t bytes), pointer, bytes)

EXPORTED void *GC_debug_realloc_replacement(void *, size_t) __attribute__((alias("GC_debug_realloc")));

EXPORTED void GC_debug_free(void *pointer)
{
    GC_free(pointer);
}

EXPORTED void GC_ptr_store_and_dirty(void *place, const void *pointer)
{
    *(const void **)place = pointer;
}

EXPORTED void GC_debug_ptr_store_and_dirty(void *, const void *) __attribute__((alias("GC_ptr_store_and_dirty")));

/* Checked pointer arithmetic */

static void report_different_objects(void *first, void *second)
{
    fail("GC_same_obj: %p and %p are not in the same object", first, second);
}

static void report_invisible(void *pointer)
{
    fail("GC_is_visible: %p is in an object that is not scanned", pointer);
}

EXPORTED void (*GC_same_obj_print_proc)(void *first, void *second) = report_different_objects;
EXPORTED void (*GC_is_visible_print_proc)(void *pointer) = report_invisible;
EXPORTED void (*GC_is_valid_displacement_print_proc)(void *pointer);

EXPORTED void *GC_same_obj(void *first, void *second)
{
    if (GC_base(first) != GC_base(second))
        GC_same_obj_print_proc(first, second);
    return first;
}

EXPORTED void *GC_pre_incr(void **pointer, ptrdiff_t bytes)
{
    return *pointer = GC_same_obj((char *)*pointer + bytes, *pointer);
}

EXPORTED void *GC_post_incr(void **pointer, ptrdiff_t bytes)
{
    void *before = *pointer;
    GC_pre_incr(pointer, bytes);
    return before;
}

EXPORTED void *GC_is_visible(void *pointer)
{
    lull_plain_object object = lull()->find(pointer);
    if (object.start && !object.is_scanned)
        GC_is_visible_print_proc(pointer);
    return pointer;
}

/* Every one is. */
EXPORTED void *GC_is_valid_displacement(void *pointer)
{
    return pointer;
}
