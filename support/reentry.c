#include "support/reentry.h"

#include "support/error.h"

__thread volatile unsigned reentry_depth;
bool reentry_is_stranded;

void reentry_fail(void)
{
    error_fatal("this process was forked by a signal handler that had interrupted lull, so it may only exec or exit: "
                "to go on using lull in the child, fork after the handler has returned");
}
