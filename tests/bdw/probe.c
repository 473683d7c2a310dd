/* Prints what the collector has made of its environment. `refused` makes a call that lull cannot honour. */
#define GC_THREADS
#include <dlfcn.h>
#include <gc.h>
#include <gc/gc_mark.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments)
{
    GC_INIT();
    GC_start_mark_threads();
    GC_set_warn_proc(GC_ignore_warn_proc);
    if (count > 1 && strcmp(arguments[1], "refused") == 0)
        GC_clear_mark_bit(GC_malloc(1));
    Dl_info waits;
    dladdr(dlsym(RTLD_DEFAULT, "poll"), &waits);
    printf("heap %zu MiB, markers %d, disabled %d, ", GC_get_heap_size() >> 20, GC_get_parallel() + 1,
           GC_is_disabled());
    printf("64 MiB %s, poll of %s\n", GC_malloc_atomic(64 << 20) ? "fit" : "refused", basename(waits.dli_fname));
    return poll(NULL, 0, 0);
}
