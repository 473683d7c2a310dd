/* Resizing and sorting arrays of references. */
#include "runtime/diagnostics/sampler.h"

#include <lull.h>

typedef int comparison(const void *first, const void *second, void *context);

ALLOCATOR lull_array *lull_array_resize(const lull_array *array, size_t length)
{
    lull_array *fresh = lull_array_new(length);
    if (fresh && array)
        lull_array_copy(fresh, 0, array, 0, MIN(length, lull_array_length(array)));
    return fresh;
}

/* Merges each two neighbouring runs of `width` elements. */
static void merge_runs(lull_array *to, const lull_array *from, size_t width, comparison *compare, void *context)
{
    size_t count = lull_array_length(to);
    for (size_t start = 0; start < count; start += 2 * width) {
        size_t middle = MIN(start + width, count), end = MIN(middle + width, count), left = start, right = middle;
        for (size_t place = start; place < end; place++) {
            bool takes_left = right == end || (left < middle && compare(lull_array_get(from, left),
                                                                        lull_array_get(from, right), context) <= 0);
            lull_array_set(to, place, lull_array_get(from, takes_left ? left++ : right++));
            lull_safepoint();
        }
    }
}

/* The array itself is written last, so a comparator that throws or jumps leaves it whole. */
ALLOCATOR int lull_array_sort(lull_array *array, size_t count, comparison *compare, void *context)
{
    if (count > lull_array_length(array))
        error_fatal("cannot sort %zu elements of an array of length %zu", count, lull_array_length(array));
    if (count < 2)
        return 0;
    lull_array *from = lull_array_resize(array, count), *to = from ? lull_array_new(count) : NULL;
    if (!to)
        return -1;
    for (size_t width = 1; width < count; width *= 2) {
        merge_runs(to, from, width, compare, context);
        lull_array *merged = to;
        to = from;
        from = merged;
    }
    lull_array_copy(array, 0, from, 0, count);
    return 0;
}
