/* qsort and qsort_r. libc merges through malloc's memory, where no scan finds a pointer, and while it copies
 * a run back some pointers are only there. So an array that may hold roots is sorted by address and then permuted.
 *
 * INV-SORT-IN-SIGHT: each word of such an array is at all times whole, and in the array or a register. */
#include "runtime/libc/exports.h"
#include "support/memcheck.h"

typedef int comparison(const void *, const void *);
typedef int comparison_r(const void *, const void *, void *);
typedef void sorter(void *, size_t, size_t, comparison *);
typedef void sorter_r(void *, size_t, size_t, comparison_r *, void *);
typedef uintptr_t __attribute__((may_alias)) any_word;

enum { FEW_ELEMENTS = 32 }; /* whose addresses are sorted on the stack */

typedef struct sorting {
    char *base;
    size_t count, size;
    comparison *compare; /* null for qsort_r */
    comparison_r *compare_r;
    void *context;
} sorting;

static bool is_made_of_words(const sorting *array)
{
    return ((uintptr_t)array->base | array->size) % WORD == 0;
}

/* Elements may have padding that was never written, or be poisoned in part. */
__attribute__((no_sanitize("address"))) static bool may_hold_roots(const sorting *array)
{
    if (!mutator_current() || !is_made_of_words(array))
        return false;
    const collector *gc = runtime_collector();
    const any_word *words = (const any_word *)array->base;
    bool is_under_valgrind = RUNNING_ON_VALGRIND; /* padding is never written */
    for (size_t i = 0; i < array->count * (array->size / WORD); i++)
        if (word_may_be_root(gc, is_under_valgrind ? memcheck_defined(words[i]) : words[i]))
            return true;
    return false;
}

static char *element(const sorting *array, size_t index)
{
    return array->base + index * array->size;
}

static int compare(const sorting *array, const void *first, const void *second)
{
    return array->compare ? array->compare(first, second) : array->compare_r(first, second, array->context);
}

/* volatile, so that no compiler goes through a buffer or splits a word. */
#define SWAP_AS(type, first, second, bytes)                             \
    for (size_t i = 0; i < (bytes) / sizeof(type); i++) {               \
        type held = ((volatile type *)(first))[i];                      \
        ((volatile type *)(first))[i] = ((volatile type *)(second))[i]; \
        ((volatile type *)(second))[i] = held;                          \
    }

static void swap(const sorting *array, char *first, char *second)
{
    if (is_made_of_words(array)) {
        SWAP_AS(any_word, first, second, array->size)
    } else {
        SWAP_AS(char, first, second, array->size)
    }
}

static void reverse(const sorting *array, size_t start, size_t end)
{
    while (start + 1 < end)
        swap(array, element(array, start++), element(array, --end));
}

/* The first index in [start, end) whose element compares with the pivot as `least` or more. */
static size_t bound(const sorting *array, size_t start, size_t end, size_t pivot, int least)
{
    while (start < end) {
        size_t middle = start + (end - start) / 2;
        if (compare(array, element(array, middle), element(array, pivot)) < least)
            start = middle + 1;
        else
            end = middle;
    }
    return start;
}

/* Rotates the middle element of the longer run into its final place, which leaves two smaller merges. */
static void merge_in_place(const sorting *array, size_t start, size_t middle, size_t end)
{
    if (start == middle || middle == end)
        return;
    bool from_left = middle - start >= end - middle;
    size_t pivot = from_left ? start + (middle - start) / 2 : middle + (end - middle) / 2;
    size_t low = from_left ? pivot : bound(array, start, middle, pivot, 1);
    size_t high = from_left ? bound(array, middle, end, pivot, 0) : pivot + 1;
    reverse(array, low, middle);
    reverse(array, middle, high);
    reverse(array, low, high);
    size_t place = low + (high - middle) - !from_left;
    merge_in_place(array, start, low, place);
    merge_in_place(array, place + 1, high, end);
}

/* Needs no memory, and is stable, as libc's merge sort is. */
static void sort_in_place(const sorting *array, size_t start, size_t end)
{
    if (end - start < 2)
        return;
    size_t middle = start + (end - start) / 2;
    sort_in_place(array, start, middle);
    sort_in_place(array, middle, end);
    merge_in_place(array, start, middle, end);
}

static int compare_addressed(const void *first, const void *second, void *array)
{
    return compare(array, *(char *const *)first, *(char *const *)second);
}

/* `sources` has, for each place, the address of the element that belongs there. Each swap settles one place. */
static void permute(const sorting *array, char **sources)
{
    for (size_t first = 0; first < array->count; first++) {
        for (size_t place = first; sources[place] != element(array, place);) {
            char *source = sources[place];
            sources[place] = element(array, place);
            if (source == element(array, first))
                break;
            swap(array, element(array, place), source);
            place = (size_t)(source - array->base) / array->size;
        }
    }
}

static char **allocate_addresses(size_t count)
{
    KEEP_ERRNO;
    return malloc(count * sizeof(char *));
}

static void free_addresses(char **const *addresses)
{
    free(*addresses);
}

/* False if there is no memory for it. The comparator may throw, or its thread be cancelled. */
static bool sort_by_address(sorting *array, sorter_r *sort_r)
{
    char *few[FEW_ELEMENTS];
    __attribute__((cleanup(free_addresses))) char **many =
        array->count > FEW_ELEMENTS ? allocate_addresses(array->count) : NULL;
    char **sources = array->count > FEW_ELEMENTS ? many : few;
    if (!sources)
        return false;
    for (size_t i = 0; i < array->count; i++)
        sources[i] = element(array, i);
    sort_r(sources, array->count, sizeof *sources, compare_addressed, array);
    permute(array, sources);
    return true;
}

static void sort(sorting *array)
{
    sorter *plain = (sorter *)(lull_function_ *)libc_find(LIBC_qsort);
    sorter_r *with_context = (sorter_r *)(lull_function_ *)libc_find(LIBC_qsort_r);
    if (!plain || !with_context) {
        sort_in_place(array, 0, array->count);
    } else if (may_hold_roots(array)) {
        if (!sort_by_address(array, with_context))
            sort_in_place(array, 0, array->count);
    } else if (array->compare) {
        plain(array->base, array->count, array->size, array->compare);
    } else {
        with_context(array->base, array->count, array->size, array->compare_r, array->context);
    }
}

LULL_API void lull_qsort_(void *base, size_t count, size_t size, comparison *order)
{
    sort(&(sorting){base, count, size, .compare = order});
}
EXPORT_AS_LIBC(qsort);

LULL_API void lull_qsort_r_(void *base, size_t count, size_t size, comparison_r *order, void *context)
{
    sort(&(sorting){base, count, size, .compare_r = order, .context = context});
}
EXPORT_AS_LIBC(qsort_r);
