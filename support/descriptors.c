#include "support/descriptors.h"

#include "support/basics.h"
#include "support/os.h"
#include "support/system_call.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

size_t descriptors_limit(void)
{
    KEEP_ERRNO;
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    return MIN(limit.rlim_cur, INT_MAX);
}

/* One descriptor stands for each part. The kernel gives out the lowest free number, so the top fills last. */
unsigned descriptors_free_parts(size_t limit, unsigned enough)
{
    unsigned free = 0;
    for (size_t part = DESCRIPTOR_PARTS; part-- && free < enough;)
        free += SYSTEM_CALL(SYS_fcntl, (2 * part + 1) * limit / 2 / DESCRIPTOR_PARTS, F_GETFD) < 0;
    return free;
}
