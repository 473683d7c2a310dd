#include "safepoint/own_stack.h"

#include "support/basics.h"
#include "support/os.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The kernel leaves at least this much to the first stack. Further down, whatever the limit, may lie a fiber's. */
#define SURE_BYTES (120 * MIB)
enum { PAGES_PER_QUESTION = 64 };

/* Above main's frame. NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void *__libc_stack_end;

/* As glibc rounds it. */
static uintptr_t top_of_first_stack(void)
{
    return round_up((uintptr_t)__libc_stack_end + 1, (size_t)getpagesize());
}

/* The kernel keeps a gap below a stack that grows, so memory that reaches up to it without one is that stack. */
static bool is_mapped_throughout(uintptr_t low, uintptr_t high)
{
    unsigned char resident[PAGES_PER_QUESTION];
    for (size_t bytes; high > low; high -= bytes) {
        bytes = MIN(high - low, PAGES_PER_QUESTION * (size_t)getpagesize());
        if (mincore((void *)(high - bytes), bytes, resident) != 0)
            return false;
    }
    return true;
}

uintptr_t own_stack_follow(uintptr_t low, uintptr_t high, const void *frame)
{
    KEEP_ERRNO;
    size_t page = (size_t)getpagesize();
    uintptr_t reached = (uintptr_t)frame & -page;
    return reached < low && high == top_of_first_stack() && is_mapped_throughout(reached, round_up(low + 1, page))
               ? reached
               : low;
}

bool own_stack_find(uintptr_t *low, uintptr_t *high)
{
    KEEP_ERRNO;
    pthread_attr_t attributes;
    struct rlimit limit;
    void *start;
    size_t bytes;
    int failure = pthread_getattr_np(pthread_self(), &attributes);
    if (!failure) {
        pthread_attr_getstack(&attributes, &start, &bytes);
        pthread_attr_destroy(&attributes);
        *high = (uintptr_t)start + bytes;
    } else if (failure != ENOMEM && gettid() == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
        /* For the first thread glibc reads /proc, which a jail lacks, and which takes a free descriptor. */
        *high = top_of_first_stack();
        bytes = limit.rlim_cur;
    } else {
        errno = failure;
        return error_set("Could not find this thread's stack (%m): check that memory is left.");
    }
    *low = *high - (*high == top_of_first_stack() ? MIN(bytes, SURE_BYTES) : bytes);
    return true;
}
