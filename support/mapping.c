#include "support/mapping.h"

#include "support/basics.h"
#include "support/error.h"
#include "support/system_call.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#ifndef MADV_DONTNEED_LOCKED /* before glibc 2.36 */
#define MADV_DONTNEED_LOCKED 24
#endif
#ifndef MADV_COLLAPSE /* before glibc 2.37 */
#define MADV_COLLAPSE 25
#endif

#define SMALLEST_STEP (256 * KIB) /* of an extent; a whole page at every page size */

/* A huge page is as many pages as one page of a page table maps: 512 MiB where pages have 64 KiB. */
static bool huge_pages_suit(void)
{
    size_t page = (size_t)getpagesize();
    return page / sizeof(uint64_t) * page <= HUGE_PAGE;
}

/* 0x0000'68c0'8000'0000 to 0x0000'6fdf'ffe0'0000, which is far from where the kernel and the sanitizers put things.
 * Its bytes are not ASCII or UTF-8, neither half is a small integer, and as a double it is subnormal. */
static void *unlikely_address(void)
{
    uint64_t random = os_now();
    SYSTEM_CALL(SYS_getrandom, &random, sizeof random, GRND_NONBLOCK);
    return (void *)(0x68C080000000U | (hash_mix(random) & 0x071F7FE00000U));
}

static int access_of(reservation_kind kind)
{
    return kind == RESERVE_READABLE ? PROT_READ : PROT_NONE;
}

/* The kernel chooses the address if the hint will not do. */
static void *map(void *hint, size_t bytes, int access, const char *purpose)
{
    bytes = round_up(bytes, HUGE_PAGE);
    char *mapped = mmap(hint, bytes + HUGE_PAGE, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
        error_set("Could not reserve %zu MiB of address space for %s (%m): lower -Xmx, or raise %s.", bytes / MIB,
                  purpose,
                  errno == EAGAIN       ? "`ulimit -l`, against which mlockall counts all address space"
                  : access & PROT_WRITE ? "`ulimit -v` or `ulimit -d`"
                                        : "`ulimit -v` to 3 times -Xmx more than the program needs");
        return NULL;
    }
    size_t before = -(uintptr_t)mapped & (HUGE_PAGE - 1);
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + bytes, HUGE_PAGE - before);
    if (!huge_pages_suit())
        madvise(mapped + before, bytes, MADV_NOHUGEPAGE);
    return mapped + before;
}

void *mapping_reserve(size_t bytes, reservation_kind kind, const char *purpose)
{
    KEEP_ERRNO;
    void *start = map(kind == RESERVE_HEAP ? unlikely_address() : NULL, bytes, access_of(kind), purpose);
    if (start)
        madvise(start, round_up(bytes, HUGE_PAGE), MADV_DONTDUMP);
    return start;
}

void *mapping_new(size_t bytes, const char *purpose)
{
    KEEP_ERRNO;
    return map(NULL, bytes, PROT_READ | PROT_WRITE, purpose);
}

void mapping_free(void *start, size_t bytes)
{
    KEEP_ERRNO;
    if (start)
        munmap(start, round_up(bytes, HUGE_PAGE));
}

typedef struct pages {
    void *start;
    size_t bytes;
} pages;

static pages pages_inside(void *start, size_t bytes)
{
    size_t page = (size_t)getpagesize();
    uintptr_t first = round_up((uintptr_t)start, page), end = ((uintptr_t)start + bytes) & ~(page - 1);
    return (pages){(void *)first, less_or_zero(end, first)};
}

bool mapping_commit(void *start, size_t bytes)
{
    KEEP_ERRNO;
    size_t before = (uintptr_t)start % (size_t)getpagesize();
    if (mprotect((char *)start - before, before + bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    madvise((char *)start - before, before + bytes, MADV_DODUMP);
    return true;
}

void mapping_withdraw(void *start, size_t bytes, reservation_kind kind)
{
    KEEP_ERRNO;
    pages whole = pages_inside(start, bytes);
    mprotect(whole.start, whole.bytes, access_of(kind));
    madvise(whole.start, whole.bytes, MADV_DONTDUMP);
}

void mapping_advise_huge_pages(void *start, size_t bytes, bool wanted)
{
    KEEP_ERRNO;
    madvise(start, bytes, wanted && huge_pages_suit() ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/* MADV_COLLAPSE itself ignores this setting. */
static bool system_allows_huge_pages(void)
{
    char setting[64] = "";
    long file = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    SYSTEM_CALL(SYS_read, file, setting, sizeof setting - 1);
    SYSTEM_CALL(SYS_close, file);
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

void mapping_rejoin_huge_pages(void *start, size_t bytes)
{
    KEEP_ERRNO;
    if (!huge_pages_suit() || !system_allows_huge_pages())
        return;
    /* One at a time, because page faults wait for each. */
    for (char *page = start; page + HUGE_PAGE <= (char *)start + bytes; page += HUGE_PAGE)
        if (is_backed(page) && madvise(page, HUGE_PAGE, MADV_COLLAPSE) != 0 && errno != EAGAIN)
            return;
}

__attribute__((no_sanitize("thread"))) void mapping_touch(void *start, size_t bytes)
{
    /* relaxed: adding nothing is a write to the kernel and no change to anybody else. */
    for (size_t offset = 0; offset < bytes; offset += 4 * KIB)
        atomic_fetch_add_explicit((volatile _Atomic char *)start + offset, 0, memory_order_relaxed);
}

/* Locked memory needs the second advice, and Linux 5.18. It is locked again when it is next touched. */
static bool give_back(void *start, size_t bytes)
{
    return madvise(start, bytes, MADV_DONTNEED) == 0 || madvise(start, bytes, MADV_DONTNEED_LOCKED) == 0;
}

void mapping_discard(void *start, size_t bytes)
{
    KEEP_ERRNO;
    if (!give_back(start, bytes))
        memset(start, 0, bytes);
}

void mapping_release(void *start, size_t bytes)
{
    KEEP_ERRNO;
    pages whole = pages_inside(start, bytes);
    if (whole.bytes)
        give_back(whole.start, whole.bytes);
}

void *extent_reserve(extent *self, size_t bytes, const char *purpose)
{
    self->bytes = bytes;
    self->start = mapping_reserve(bytes, RESERVE_HIDDEN, purpose);
    if (self->start && !extent_commit(self, 1)) {
        error_set("Could not commit memory for %s: raise `ulimit -d`, or the system's limit on overcommit.", purpose);
        return NULL;
    }
    return self->start;
}

void extent_free(extent *self)
{
    mapping_free(self->start, self->bytes);
}

static bool commit_up_to(extent *self, size_t committed, size_t bytes)
{
    bytes = round_up(MIN(bytes, self->bytes), SMALLEST_STEP);
    if (!mapping_commit((char *)self->start + committed, bytes - committed))
        return false;
    /* release: whoever sees the new length finds the access changed. */
    while (committed < bytes && !atomic_compare_exchange_weak_explicit(&self->committed, &committed, bytes,
                                                                       memory_order_release, memory_order_relaxed))
        continue;
    return true;
}

bool extent_commit(extent *self, size_t bytes)
{
    size_t committed = atomic_load_explicit(&self->committed, memory_order_acquire); /* pairs with commit_up_to */
    /* A quarter more, so that the number of system calls grows with the logarithm of the length. */
    return bytes <= self->bytes && (bytes <= committed || commit_up_to(self, committed, bytes + bytes / 4) ||
                                    commit_up_to(self, committed, bytes));
}
