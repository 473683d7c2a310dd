#include "support/written_pages.h"

#include "support/os.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's interface, which headers before Linux 6.7 lack. */
enum { USER_MODE_ONLY = 1, FEATURE_WP_UNPOPULATED = 1 << 13, FEATURE_WP_ASYNC = 1 << 15 };
enum { CATEGORY_WRITTEN = 1 << 1, SCAN_PROTECTS = 1, SCAN_CHECKS_WP_ASYNC = 2 };

typedef struct page_run {
    uint64_t start, end, categories;
} page_run;

typedef struct scan_request {
    uint64_t size, flags, start, end, walk_end, runs, run_capacity, max_pages;
    uint64_t categories_inverted, categories_needed, categories_any, categories_returned;
} scan_request;

#define SCAN_PAGEMAP _IOWR('f', 16, scan_request)

enum { RUNS_PER_CALL = 128 };

static bool fail(written_pages *self)
{
    store_relaxed(self->failure, errno);
    store_relaxed(self->is_tracking, false);
    return false;
}

/* Like ioctl. A descriptor that the host has closed, and may have used again, gives EBADF. */
static long control(const descriptor *file, unsigned long request, void *argument)
{
    return ioctl(descriptor_number(file), request, argument);
}

bool written_pages_open(written_pages *self)
{
    KEEP_ERRNO;
    NO_CANCELLATION;
    struct uffdio_api wanted = {.api = UFFD_API, .features = FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED};
    if (!descriptor_keep(&self->faults, (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | USER_MODE_ONLY)) ||
        control(&self->faults, UFFDIO_API, &wanted) != 0 ||
        !descriptor_keep(&self->pagemap, open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC)))
        return fail(self);
    store_relaxed(self->is_tracking, true);
    return true;
}

void written_pages_close(written_pages *self)
{
    store_relaxed(self->is_tracking, false);
    descriptor_close(&self->faults);
    descriptor_close(&self->pagemap);
}

bool written_pages_watch(written_pages *self, uintptr_t start, uintptr_t end)
{
    KEEP_ERRNO;
    struct uffdio_register wanted = {.range = {start, end - start}, .mode = UFFDIO_REGISTER_MODE_WP};
    return written_pages_are_tracked(self) && (control(&self->faults, UFFDIO_REGISTER, &wanted) == 0 || fail(self));
}

void written_pages_list(written_pages *self, uintptr_t start, uintptr_t end, bool protects, range_visitor *visit,
                        void *context)
{
    KEEP_ERRNO;
    while (start < end && written_pages_are_tracked(self)) {
        page_run runs[RUNS_PER_CALL] = {0};
        scan_request request = {sizeof request,
                                SCAN_CHECKS_WP_ASYNC | (protects ? SCAN_PROTECTS : 0),
                                start,
                                end,
                                .runs = (uintptr_t)runs,
                                .run_capacity = RUNS_PER_CALL,
                                .categories_needed = CATEGORY_WRITTEN,
                                .categories_returned = CATEGORY_WRITTEN};
        long count = control(&self->pagemap, SCAN_PAGEMAP, &request);
        if (count < 0 && descriptor_number(&self->faults) < 0)
            errno = EBADF; /* the kernel says only that the pages are not watched */
        if (count < 0 && !fail(self))
            break;
        for (const page_run *run = runs; run < runs + count; run++)
            visit(context, run->start, run->end);
        start = request.walk_end;
    }
    if (start < end)
        visit(context, start, end);
}

void written_pages_unprotect(written_pages *self, uintptr_t start, uintptr_t end)
{
    KEEP_ERRNO;
    struct uffdio_writeprotect wanted = {{start, end - start}, UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
    if (written_pages_are_tracked(self) && control(&self->faults, UFFDIO_WRITEPROTECT, &wanted) != 0)
        fail(self);
}
