/* A host that looks for jemalloc, as BoringSSL does, and must find none. It prints where a direct buffer came from. */
#include "workload.h"

#include <malloc.h>

__attribute__((weak)) void sdallocx(void *memory, size_t bytes, int flags);
__attribute__((weak)) int mallctl(const char *name, void *old, size_t *old_bytes, void *new, size_t new_bytes);
__attribute__((weak)) void sized_delete(void *memory, size_t bytes) __asm__("_ZdlPvm");

enum { BUFFER_BYTES = 8 << 20 };

static size_t bytes_of_malloc(void)
{
    struct mallinfo2 use = mallinfo2();
    return use.uordblks + use.hblkhd;
}

int main(void)
{
    REQUIRE(!sdallocx && !mallctl && !sized_delete);
    REQUIRE(lull_init(HEAP_OPTIONS) == 0);
    in_threads(make_and_check);
    size_t before = bytes_of_malloc();
    lull_buffer *buffer = lull_buffer_new(BUFFER_BYTES);
    REQUIRE(buffer);
    puts(bytes_of_malloc() >= before + BUFFER_BYTES / 2 ? "malloc" : "a private arena");
    lull_keep_alive(buffer);
    return 0;
}
