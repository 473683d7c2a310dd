#include "support/os.h"

#include "support/error.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MIB)
#ifndef MADV_COLLAPSE /* before glibc 2.37 */
#define MADV_COLLAPSE 25
#endif

static size_t whole_huge_pages(size_t bytes)
{
    return (bytes + HUGE_PAGE - 1) & ~(HUGE_PAGE - 1);
}

static struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}

uint64_t os_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t os_processor_time(pthread_t thread)
{
    KEEP_ERRNO;
    clockid_t clock;
    struct timespec used = {0};
    if (pthread_getcpuclockid(thread, &clock) == 0)
        clock_gettime(clock, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

void *os_reserve(size_t bytes, const char *purpose)
{
    KEEP_ERRNO;
    bytes = whole_huge_pages(bytes);
    char *mapped =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
        error_set("Could not reserve %zu MiB of address space for %s (%m): lower -Xmx, or raise "
                  "`ulimit -v` to 1 GiB more than 7 times -Xmx.",
                  bytes / MIB, purpose);
        return NULL;
    }
    size_t before = -(uintptr_t)mapped & (HUGE_PAGE - 1);
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + bytes, HUGE_PAGE - before);
    return mapped + before;
}

void os_unreserve(void *start, size_t bytes)
{
    KEEP_ERRNO;
    if (start)
        munmap(start, whole_huge_pages(bytes));
}

void os_prefer_huge_pages(void *start, size_t bytes)
{
    KEEP_ERRNO;
    madvise(start, bytes, MADV_HUGEPAGE);
}

void os_refuse_huge_pages(void *start, size_t bytes)
{
    KEEP_ERRNO;
    madvise(start, bytes, MADV_NOHUGEPAGE);
}

/* MADV_COLLAPSE itself ignores this setting. */
static bool system_allows_huge_pages(void)
{
    char setting[64] = "";
    long file = syscall(SYS_openat, AT_FDCWD, "/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    syscall(SYS_read, file, setting, sizeof setting - 1);
    syscall(SYS_close, file);
    return strstr(setting, "[always]") || strstr(setting, "[madvise]");
}

static bool is_backed(void *huge_page)
{
    unsigned char pages[HUGE_PAGE / (4 * KIB)];
    bool backed = mincore(huge_page, HUGE_PAGE, pages) == 0;
    for (size_t i = 0; backed && i < HUGE_PAGE / (size_t)getpagesize(); i++)
        backed = pages[i] & 1;
    return backed;
}

void os_rejoin_huge_pages(void *start, size_t bytes)
{
    KEEP_ERRNO;
    if (!system_allows_huge_pages())
        return;
    /* One at a time, because page faults wait for each. */
    for (char *page = start; page + HUGE_PAGE <= (char *)start + bytes; page += HUGE_PAGE)
        if (is_backed(page) && madvise(page, HUGE_PAGE, MADV_COLLAPSE) != 0 && errno != EAGAIN)
            return;
}

__attribute__((no_sanitize("thread"))) void os_touch(void *start, size_t bytes)
{
    /* relaxed: adding nothing is a write to the kernel and no change to anybody else. */
    for (size_t offset = 0; offset < bytes; offset += 4 * KIB)
        atomic_fetch_add_explicit((volatile _Atomic char *)start + offset, 0, memory_order_relaxed);
}

void os_discard(void *start, size_t bytes)
{
    KEEP_ERRNO;
    if (madvise(start, bytes, MADV_DONTNEED) != 0) /* refused for locked memory */
        memset(start, 0, bytes);
}

void os_release(void *start, size_t bytes)
{
    KEEP_ERRNO;
    uintptr_t mask = (uintptr_t)getpagesize() - 1;
    uintptr_t first = ((uintptr_t)start + mask) & ~mask, end = ((uintptr_t)start + bytes) & ~mask;
    if (first < end)
        madvise((void *)first, end - first, MADV_DONTNEED);
}

void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout)
{
    KEEP_ERRNO;
    struct timespec limit = timespec_of(timeout);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout == OS_FOREVER ? NULL : &limit, NULL, 0);
}

void os_wake(_Atomic uint32_t *word, int count)
{
    KEEP_ERRNO;
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

void os_sleep(uint64_t nanoseconds)
{
    _Atomic uint32_t never_changes = 0;
    os_wait(&never_changes, 0, nanoseconds);
}

void os_yield(void)
{
    sched_yield();
}

bool os_thread_start(pthread_t *thread, const char *name, void *(*start)(void *), void *argument)
{
    KEEP_ERRNO;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, start, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        errno = failure;
        return error_set("Could not start the thread %s (%m): raise the process's limits or ask for fewer threads.",
                         name);
    }
    NO_CANCELLATION;
    pthread_setname_np(*thread, name);
    return true;
}

void os_thread_join(pthread_t thread)
{
    NO_CANCELLATION;
    pthread_join(thread, NULL);
}
