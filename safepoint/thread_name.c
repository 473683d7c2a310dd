#include "safepoint/thread_name.h"

#include "support/os.h"
#include "support/system_call.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool is_given(const mutator *thread, const char *name)
{
    return strcmp(name, thread->first_system_name) != 0;
}

thread_name thread_name_own(const mutator *self)
{
    KEEP_ERRNO;
    thread_name result;
    memcpy(result.text, self->name, sizeof result.text);
    if (!is_given(self, self->name))
        prctl(PR_GET_NAME, result.text);
    return result;
}

/* By number, since the pthread_t of a thread that has ended is no longer valid. The calls are no cancellation points.
 */
void thread_name_refresh(mutator *thread)
{
    KEEP_ERRNO;
    char path[48], text[sizeof thread->system_name];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/comm", (int)thread->id);
    long file = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    long length = SYSTEM_CALL(SYS_read, file, text, sizeof text);
    SYSTEM_CALL(SYS_close, file);
    if (length > 0) /* it ends in a newline */
        *(char *)mempcpy(thread->system_name, text, (size_t)length - 1) = '\0';
}

const char *thread_name_known(const mutator *thread, const char *name)
{
    return is_given(thread, name) ? name : thread->system_name;
}
