/* An open file is known by its inode and by a mark. The inode alone would not do: the host may open the same file, and
 * all eventfds, epolls and timerfds share one. The mark is the signal of F_SETSIG, which the kernel stores in each open
 * file and sends only for O_ASYNC, leases and directory notices.
 *
 * The host could still close a number and use it again between the question and the use. The kernel hands out the
 * lowest free number, so with a high one that takes hundreds of opens in that moment. */
#include "support/descriptor.h"

#include "support/basics.h"
#include "support/os.h"
#include "support/system_call.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HIGH_NUMBER = 768 }; /* higher ones would enlarge the table that each fork copies */

/* Programs choose SIGIO or a real-time signal, and these lie below. They tell lull's own files apart too. */
static int next_mark(void)
{
    static _Atomic unsigned marks;
    return 1 + (int)(add_relaxed(marks, 1) % (SIGIO - 1));
}

static void close_number(int number)
{
    SYSTEM_CALL(SYS_close, number);
}

static int duplicate_high(int number)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int high = fcntl(number, F_DUPFD_CLOEXEC, (int)MAX(MIN(limit.rlim_cur / 4 * 3, HIGH_NUMBER), STDERR_FILENO + 1));
    return high >= 0 ? high : fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

bool descriptor_keep(descriptor *kept, int number)
{
    *kept = (descriptor){0};
    if (number < 0)
        return false;
    int error_before = errno, mark = next_mark();
    struct stat status;
    int high = fstat(number, &status) == 0 && fcntl(number, F_SETSIG, mark) == 0 ? duplicate_high(number) : -1;
    close_number(number);
    if (high < 0)
        return false;
    *kept = (descriptor){high, mark, status.st_dev, status.st_ino};
    errno = error_before;
    return true;
}

int descriptor_number(const descriptor *kept)
{
    KEEP_ERRNO;
    struct stat status;
    bool is_same = kept->mark && fcntl(kept->number, F_GETSIG) == kept->mark && fstat(kept->number, &status) == 0 &&
                   status.st_dev == kept->device && status.st_ino == kept->inode;
    return is_same ? kept->number : -1;
}

void descriptor_close(descriptor *kept)
{
    if (descriptor_number(kept) >= 0)
        close_number(kept->number);
    *kept = (descriptor){0};
}
