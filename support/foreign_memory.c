#include "support/foreign_memory.h"

#include "support/mapping.h"
#include "support/memcheck.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define WORD sizeof(uintptr_t)
#define PAGE (4 * KIB) /* the smallest that there is */
#define BUFFER_BYTES (32 * KIB)

enum { BUFFERS = 32, POPULATE_READ = 22 /* Linux 5.14 */, NOT_OPENED = -2 };

/* Not on a stack, which may be small, nor in a global: a later scan would find the old copies there. */
static char *_Atomic buffers;
static _Atomic bool is_taken[BUFFERS];
static _Atomic bool is_copying_denied; /* relaxed: only saves asking again */

/* The calls begun, from 1, above the count of those under way. seq_cst: a call counts before it has any effect. */
static _Atomic uint64_t protections = (uint64_t)1 << 32;

void foreign_begin_protecting(void)
{
    atomic_fetch_add(&protections, (uint64_t)1 << 32 | 1);
}

void foreign_end_protecting(void)
{
    atomic_fetch_sub(&protections, 1);
}

uint64_t foreign_protection_epoch(void)
{
    uint64_t now = atomic_load(&protections);
    return (uint32_t)now ? 0 : now;
}

bool foreign_prepare(void)
{
    /* relaxed: fresh pages need no publishing. */
    char *none = NULL, *fresh = load_relaxed(buffers) ? NULL : mapping_new(BUFFERS * BUFFER_BYTES, "copies of globals");
    if (fresh && !atomic_compare_exchange_strong(&buffers, &none, fresh))
        mapping_free(fresh, BUFFERS * BUFFER_BYTES);
    return load_relaxed(buffers) != NULL;
}

/* No holder is ever stopped. acquire: pairs with the last holder's release. */
static size_t take_buffer(void)
{
    for (unsigned turns = 0;; os_spin(&turns))
        for (size_t i = 0; i < BUFFERS; i++)
            if (!load_relaxed(is_taken[i]) && !atomic_exchange_explicit(&is_taken[i], true, memory_order_acquire))
                return i;
}

/* The kernel compares the word, and then wakes and moves no waiter. */
static bool is_readable(uintptr_t address)
{
    uint32_t other = 0;
    return syscall(SYS_futex, address & -WORD, FUTEX_CMP_REQUEUE_PRIVATE, 0L, 0L, &other, 0L) == 0 || errno == EAGAIN;
}

uintptr_t foreign_readable_end(uintptr_t start, uintptr_t end)
{
    if (start >= end)
        return end;
    KEEP_ERRNO;
    VALGRIND_DISABLE_ERROR_REPORTING;
    uintptr_t first = start & -(uintptr_t)getpagesize();
    if (end - start > PAGE && syscall(SYS_madvise, first, end - first, POPULATE_READ) == 0)
        start = end;
    while (start < end && is_readable(start))
        start = round_up(start + 1, PAGE);
    VALGRIND_ENABLE_ERROR_REPORTING;
    return MIN(start, end);
}

/* It has red zones, and may be written meanwhile. */
__attribute__((no_sanitize("address", "thread"))) static void copy_in_place(char *to, uintptr_t from, size_t bytes)
{
    size_t done = 0;
    for (; ((uintptr_t)to | from) % WORD == 0 && done + WORD <= bytes; done += WORD)
        *(uintptr_t *)(to + done) = *(const volatile uintptr_t *)(from + done);
    for (; done < bytes; done++)
        to[done] = *(const volatile char *)(from + done);
}

bool foreign_copy(void *to, uintptr_t from, size_t bytes)
{
    KEEP_ERRNO;
    if (!load_relaxed(is_copying_denied)) {
        struct iovec local = {to, bytes}, remote = {(void *)from, bytes};
        /* By this thread's number, because the first thread may have ended. */
        long copied = syscall(SYS_process_vm_readv, gettid(), &local, 1L, &remote, 1L, 0L);
        if (copied >= 0 || errno == EFAULT)
            return copied == (long)bytes;
        if (errno != ENOMEM)
            store_relaxed(is_copying_denied, true);
    }
    if (from + bytes < from || foreign_readable_end(from, from + bytes) != from + bytes)
        return false;
    VALGRIND_DISABLE_ERROR_REPORTING;
    copy_in_place(to, from, bytes);
    VALGRIND_ENABLE_ERROR_REPORTING;
    return true;
}

/* Within one page. The file ignores the page's protection. */
static bool copy_protected(long *memory, char *to, uintptr_t from, size_t bytes)
{
    if (*memory == NOT_OPENED)
        *memory = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
    return *memory >= 0 && syscall(SYS_pread64, *memory, to, bytes, from) == (long)bytes;
}

void foreign_visit_copies(uintptr_t start, uintptr_t end, range_visitor *visit, void *context)
{
    KEEP_ERRNO;
    start = round_up(start, WORD), end &= -WORD;
    if (start >= end || !foreign_prepare())
        return;
    size_t number = take_buffer();
    char *buffer = load_relaxed(buffers) + number * BUFFER_BYTES;
    long memory = NOT_OPENED;
    for (size_t bytes; start < end; start += bytes) {
        bytes = MIN(end - start, BUFFER_BYTES);
        bool is_copied = foreign_copy(buffer, start, bytes);
        if (!is_copied) {
            bytes = MIN(bytes, PAGE - start % PAGE);
            is_copied = foreign_copy(buffer, start, bytes) || copy_protected(&memory, buffer, start, bytes);
        }
        if (is_copied)
            visit(context, (uintptr_t)buffer, (uintptr_t)buffer + bytes);
    }
    if (memory >= 0)
        syscall(SYS_close, memory);
    atomic_store_explicit(&is_taken[number], false, memory_order_release);
}

void foreign_visit_readable(uintptr_t start, uintptr_t end, range_visitor *visit, void *context)
{
    for (uintptr_t gap; start < end; start = round_up(gap + 1, PAGE))
        if (start < (gap = foreign_readable_end(start, end)))
            visit(context, start, gap);
}

void foreign_visit(uintptr_t start, uintptr_t end, range_visitor *visit, void *context)
{
    uintptr_t gap = foreign_readable_end(round_up(start, PAGE), end);
    visit(context, start, gap);
    foreign_visit_copies(gap, end, visit, context);
}
