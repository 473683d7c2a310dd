/* Runs the generated loops, and names those that lose an object. */
#include "loops.h"

#include <lull.h>
#include <string.h>

APART void *numbers(size_t element_bytes)
{
    unsigned char *bytes = lull_alloc_bytes(ELEMENTS * element_bytes);
    for (size_t i = 0; i < ELEMENTS; i++)
        bytes[i * element_bytes] = (unsigned char)(i + 1); /* lull's machines are little-endian */
    return bytes;
}

/* A stale copy of a pointer would hide a loss. */
APART static void scrub_stack(void)
{
    char stale[8192];
    lull_keep_alive(memset(stale, 0, sizeof stale));
}

APART void work(void)
{
    scrub_stack();
    lull_collect();
}

int main(void)
{
    if (lull_init("-Xmx4m -XX:+UseSerialGC -XX:+StressGC -XX:+ExitOnOutOfMemoryError") != 0)
        return fprintf(stderr, "%s\n", lull_last_error()), 2;
    volatile long first = FIRST;
    int count = 0, lost = 0;
    for (const loop *each = loops; each->call; each++, count++) {
        scrub_stack();
        if (each->call(each->function, first) != each->expected && lost++ < 10)
            printf("lost: %s\n", each->text);
    }
    printf("%d of %d loops lost an object\n", lost, count);
    return lost != 0;
}
