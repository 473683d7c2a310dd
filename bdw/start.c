/* Starting lull with the settings of BDW's environment variables. */
#include "layer.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MARKERS = 256 };

const lull_embedding *_Atomic started;
EXPORTED void *GC_least_plausible_heap_addr, *GC_greatest_plausible_heap_addr;

void fail(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    dprintf(2, "lull: %s\n", message);
    GC_on_abort(NULL);
    abort();
}

/* A decimal number, which K, M or G may follow. 0 if the variable is not set, or is something else. */
static word number_from(const char *variable)
{
    static const char units[] = "kKmMgG";
    const char *text = secure_getenv(variable);
    if (!text || !*text)
        return 0;
    char *end;
    word number = strtoul(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    unsigned shift = unit ? 10 + (unsigned)(unit - units) / 2 * 10 : 0;
    if (end != text && !strchr(text, '-') && !end[unit != NULL] && number <= SIZE_MAX >> shift)
        return number << shift;
    dprintf(2, "lull: %s=%s is ignored: give a number, which K, M or G may follow\n", variable, text);
    return 0;
}

static void start_once(void)
{
    int saved_errno = errno;
    word markers = number_from("GC_MARKERS"), initial = number_from("GC_INITIAL_HEAP_SIZE");
    word most = number_from("GC_MAXIMUM_HEAP_SIZE");
    markers = markers ? markers : markers_wanted;
    markers = markers < MOST_MARKERS ? markers : MOST_MARKERS;
    heap_limit = most ? most : heap_limit;
    GC_dont_gc += secure_getenv("GC_DONT_GC") != NULL;
    if (GC_find_leak)
        fail("GC_find_leak is not supported: lull collects what it finds unreachable");

    char options[128] = "-Xms4m -XX:MaxRAMPercentage=100";
    if (markers)
        snprintf(options + strlen(options), sizeof options - strlen(options),
                 " -XX:ParallelGCThreads=%lu -XX:ConcGCThreads=%lu", markers, markers > 1 ? markers - 1 : 1);
    const lull_embedding *calls = lull_embed_(&callbacks, options, LULL_VERSION);
    if (!calls)
        fail("could not start: %s", lull_last_error());

    calls->lock();
    calls->limit_heap(heap_limit);
    lull_usage usage = calls->usage();
    if (initial > usage.capacity && !calls->expand_heap(initial - usage.capacity))
        dprintf(2, "lull: GC_INITIAL_HEAP_SIZE is ignored: it is above the heap's limit\n");
    calls->unlock();
    GC_parallel = (int)usage.markers - 1;
    GC_least_plausible_heap_addr = (void *)(usage.start - 1); /* so that these keep no object alive */
    GC_greatest_plausible_heap_addr = (void *)(usage.end + 1);
    atomic_store_explicit(&started, calls, memory_order_release); /* pairs with lull() */
    register_first_thread();
    atomic_fetch_and_explicit(&attention, ~(unsigned)NOT_STARTED, memory_order_release); /* pairs with allocation */
    errno = saved_errno;
}

const lull_embedding *start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return started;
}

EXPORTED void GC_init(void)
{
    lull();
}

EXPORTED int GC_is_init_called(void)
{
    return started != NULL;
}

EXPORTED unsigned GC_get_version(void)
{
    return 8 << 16 | 2 << 8 | 2;
}
