#include "heap/run_search.h"

/* A longer run is sought page by page, which costs less than clearing it. */
enum { GROUP = 64, MOST_REGIONS = 4 };

static size_t search_pages(const heap *heap, size_t count, size_t low, size_t high, bool use_free)
{
    size_t run_end = high;
    for (size_t page = high; page > low;) {
        size_t word = (page - 1) / 64;
        region_kind kind = heap_kind(heap, (page - 1) * PAGE >> heap->region_shift);
        uint64_t used =
            kind == REGION_LARGE || (use_free && kind == REGION_FREE) ? heap->large_pages[word] : UINT64_MAX;
        used <<= 63 - (page - 1) % 64;
        size_t left = page - word * 64, unused = used ? (size_t)__builtin_clzll(used) : left;
        page -= unused;
        if (run_end - MAX(page, low) >= count)
            return run_end - count;
        if (used) {
            used = ~(used << unused);
            page -= used ? (size_t)__builtin_clzll(used) : 64;
            run_end = page;
        }
    }
    return NO_PAGE;
}

static bool may_fit(uint32_t too_long, size_t count)
{
    return !too_long || count < too_long;
}

/* Among the runs that pass through the region. */
static size_t search_region(heap *heap, size_t index, size_t count, size_t low, size_t high)
{
    region_kind kind = heap_kind(heap, index);
    uint32_t *too_long = &heap->regions[index].too_long;
    if (kind != REGION_FREE && !(kind == REGION_LARGE && may_fit(*too_long, count)))
        return NO_PAGE;
    size_t pages = heap->region_bytes / PAGE;
    size_t from = less_or_zero(index * pages + 1, count),
           to = MIN((index + 1) * pages + count - 1, heap->max_bytes / PAGE);
    size_t first = search_pages(heap, count, MAX(from, low), MIN(to, high), true);
    if (first == NO_PAGE && from >= low && to <= high)
        *too_long = (uint32_t)count;
    return first;
}

static void sum_up_group(heap *heap, size_t group)
{
    uint32_t longest = 1;
    for (size_t index = group * GROUP; longest && index < MIN((group + 1) * GROUP, heap->region_count); index++)
        if (heap_kind(heap, index) == REGION_LARGE)
            longest = heap->regions[index].too_long ? MAX(longest, heap->regions[index].too_long) : 0;
    heap->too_long_in_group[group] = longest;
}

size_t run_search(heap *heap, size_t count, size_t low, size_t high, bool use_free)
{
    size_t pages = heap->region_bytes / PAGE;
    if (!use_free || high > heap->max_bytes / PAGE || count > MOST_REGIONS * pages)
        return search_pages(heap, count, low, high, use_free);
    for (size_t end = round_up(high, pages) / pages, start; end > low / pages; end = start) {
        size_t group = (end - 1) / GROUP;
        start = MAX(group * GROUP, low / pages);
        if (!may_fit(heap->too_long_in_group[group], count) && !load_relaxed(heap->free.words[group]))
            continue;
        for (size_t index = end; index-- > start;) {
            size_t first = search_region(heap, index, count, low, high);
            if (first != NO_PAGE)
                return first;
        }
        sum_up_group(heap, group);
    }
    return NO_PAGE;
}

void run_search_forget(heap *heap, size_t index)
{
    heap->regions[index].too_long = heap->too_long_in_group[index / GROUP] = 0;
}
