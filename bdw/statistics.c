/* The heap's figures. None needs the lock, since callbacks ask for them. lull counts memory when a thread claims it,
 * up to 32 KiB at a time. Memory that it has given back is no part of the heap, so none counts as unmapped. */
#include "layer.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { GRANULE = 16, LARGEST_MAPPED_SIZE = 2048 };

/* The order is the program's. */
typedef struct profile {
    word heap_bytes, free_bytes, unmapped_bytes, allocated_since, allocated_before, uncollectable_bytes, collections;
    word other_markers, reclaimed_since, reclaimed_before, freed_since, obtained_bytes;
} profile;

/* Written with the lock, and read by anybody as figures. */
static _Atomic word allocated_before, reclaimed_before, largest_heap, collecting_nanoseconds;
static bool measures_time;

static lull_usage usage(void)
{
    return started ? lull()->usage() : (lull_usage){0};
}

static word less_or_zero(word value, word amount)
{
    return value > amount ? value - amount : 0;
}

static word now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (word)time.tv_sec * 1000000000 + (word)time.tv_nsec;
}

static profile read_profile(void)
{
    lull_usage heap = usage();
    word reclaimed = less_or_zero(heap.allocated, heap.used);
    return (profile){.heap_bytes = heap.capacity,
                     .free_bytes = heap.capacity - heap.used,
                     .allocated_since = less_or_zero(heap.allocated, allocated_before),
                     .allocated_before = allocated_before,
                     .uncollectable_bytes = GC_non_gc_bytes,
                     .collections = GC_gc_no,
                     .other_markers = (word)GC_parallel,
                     .reclaimed_since = less_or_zero(reclaimed, reclaimed_before),
                     .reclaimed_before = reclaimed_before,
                     .freed_since = freed_bytes,
                     .obtained_bytes = heap.capacity > largest_heap ? heap.capacity : largest_heap};
}

void count_event(lull_embedder_event event)
{
    static word began;
    if (event == LULL_COLLECTION_BEGINS)
        began = now();
    if (event == LULL_COLLECTION_ENDS && measures_time)
        collecting_nanoseconds += now() - began;
    if (event != LULL_MARKING_ENDS)
        return;
    profile figures = read_profile();
    allocated_before += figures.allocated_since;
    reclaimed_before += figures.reclaimed_since;
    largest_heap = figures.obtained_bytes;
    freed_bytes = 0;
}

#define FIGURE(name, value)             \
    EXPORTED size_t GC_get_##name(void) \
    {                                   \
        return value;                   \
    }

FIGURE(heap_size, read_profile().heap_bytes)
FIGURE(free_bytes, read_profile().free_bytes)
FIGURE(unmapped_bytes, read_profile().unmapped_bytes)
FIGURE(bytes_since_gc, read_profile().allocated_since)
FIGURE(expl_freed_bytes_since_gc, freed_bytes)
FIGURE(total_bytes, usage().allocated)
FIGURE(obtained_from_os_bytes, read_profile().obtained_bytes)
FIGURE(memory_use, usage().used)
FIGURE(full_gc_total_time, collecting_nanoseconds / 1000000)

EXPORTED void GC_start_performance_measurement(void)
{
    measures_time = true;
}

EXPORTED void GC_get_heap_usage_safe(word *heap, word *free, word *unmapped, word *since, word *total)
{
    profile all = read_profile();
    word *const places[] = {heap, free, unmapped, since, total};
    const word values[] = {all.heap_bytes, all.free_bytes, all.unmapped_bytes, all.allocated_since,
                           all.allocated_before + all.allocated_since};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        if (places[i])
            *places[i] = values[i];
}

EXPORTED size_t GC_get_prof_stats(void *result, size_t bytes)
{
    profile figures = read_profile();
    size_t known = bytes < sizeof figures ? bytes : sizeof figures;
    memcpy(memset(result, 0xFF, bytes), &figures, known);
    return known;
}

EXPORTED size_t GC_get_prof_stats_unsafe(void *, size_t) __attribute__((alias("GC_get_prof_stats")));

/* An object has at least this size. */
EXPORTED size_t GC_get_size_map_at(int bytes)
{
    if (bytes < 0 || bytes > LARGEST_MAPPED_SIZE)
        return SIZE_MAX;
    return (padded(bytes ? (size_t)bytes : 1) + GRANULE - 1) / GRANULE * GRANULE;
}

EXPORTED void GC_dump_finalization(void)
{
    LOCKED;
    printf("%zu finalizers, %zu disappearing links\n", usage().finalizers, usage().links);
}

EXPORTED void GC_dump_regions(void)
{
    lull_usage heap = usage();
    printf("Heap at %#lx: %zu bytes, %zu in use, %zu uncollectable objects\n", heap.start, heap.capacity, heap.used,
           heap.kept);
}

EXPORTED void GC_dump_named(const char *name)
{
    printf("%s%slull after %lu collections\n", name ? name : "", name ? ": " : "", GC_gc_no);
    GC_dump_regions();
    GC_dump_finalization();
}

EXPORTED void GC_dump(void)
{
    GC_dump_named(NULL);
}
