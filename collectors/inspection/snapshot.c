/* The copy calls the kernel directly: a sanitizer's or the host's wrappers may take locks. */
#include "collectors/inspection/snapshot.h"

#include "collectors/inspection/plain_types.h"
#include "collectors/parts/roots.h"
#include "collectors/phases/pause.h"
#include "safepoint/thread_name.h"
#include "support/log/log.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 4096 };

_Noreturn static void leave(int status)
{
    for (;;)
        syscall(SYS_exit_group, status);
}

void snapshot_fail(int error_number)
{
    leave(error_number);
}

static void *mapped_or_fail(long address)
{
    if (address == -1)
        snapshot_fail(errno);
    return (void *)address;
}

void *snapshot_memory(size_t bytes)
{
    return mapped_or_fail(syscall(SYS_mmap, NULL, MAX(bytes, 1), PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L));
}

void *snapshot_grow(void *items, size_t *capacity, size_t item_bytes)
{
    size_t bytes = *capacity * item_bytes;
    *capacity = items ? 2 * *capacity : FIRST_CAPACITY;
    return items ? mapped_or_fail(syscall(SYS_mremap, items, bytes, 2 * bytes, MREMAP_MAYMOVE))
                 : snapshot_memory(*capacity * item_bytes);
}

/* The copy ends with the program, and before it when memory runs out. It keeps its priority: the longer it lives, the
 * more pages the program has to copy. */
static void defer_to_program(pid_t program)
{
    syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
    if (getppid() != program)
        snapshot_fail(ESRCH);
    long score = syscall(SYS_openat, AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0) {
        syscall(SYS_write, score, "1000", 4L);
        syscall(SYS_close, score);
    }
}

/* Returns 0 in the copy, whose signals stay blocked so that none of the host's handlers runs there. */
static pid_t copy_process(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t copy = (pid_t)syscall(SYS_clone, (long)CLONE_FILES, 0L, 0L, 0L, 0L);
    if (copy)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return copy;
}

static pid_t stop_and_copy(collector *gc, const char *purpose)
{
    pause_record record = {.began = os_now()};
    /* An embedder's callbacks are only for collections. */
    if (!(gc->parts.embedder ? world_stop(&gc->world) : pause_begin(gc, &record, "HeapSnapshot")))
        return error_set("Could not %s: thread \"%s\" does not stop. It must poll, declare its blocking calls or "
                         "unblock the stop signal.",
                         purpose, world_late_thread(&gc->world)),
               -1;
    pid_t copy = copy_process();
    if (!copy)
        return 0;
    uint64_t stopped = os_now() - record.began;
    world_resume(&gc->world);
    if (copy < 0)
        error_set("Could not %s: the process could not be copied (%m). Check its limits on processes and "
                  "memory, and that no sandbox or emulator refuses clone.",
                  purpose);
    pause_count_stall(gc, STALL_SNAPSHOT, stopped);
    log_line(LOG_GC_LULL, LOG_INFO, "Heap snapshot stopped the program for %.3fms", (double)stopped / MILLISECOND);
    return copy;
}

static bool await_copy(pid_t copy, const char *purpose)
{
    int status = 0;
    while (waitpid(copy, &status, __WCLONE) < 0)
        if (errno != EINTR)
            return error_set("Could not %s: the copy of the process was lost (%m).", purpose);
    if (WIFSIGNALED(status))
        return error_set("Could not %s: the copy of the process was ended by signal %d%s.", purpose, WTERMSIG(status),
                         WTERMSIG(status) == SIGKILL ? ", as happens when memory runs out" : "");
    errno = WEXITSTATUS(status);
    return !errno || error_set("Could not %s (%m).", purpose);
}

/* In the copy, where no thread is left to own its record. */
static void adopt_names(collector *gc)
{
    FOR_EACH_MUTATOR (thread, &gc->world.threads) {
        const char *name = thread_name_known(thread, thread->name);
        if (name != thread->name)
            mutator_rename(thread, name);
    }
}

void *snapshot_take(void *context)
{
    const snapshot_order *order = context;
    collector *gc = order->gc;
    void *answer = mmap(NULL, order->answer_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answer == MAP_FAILED)
        return error_set("Could not %s (%m).", order->purpose), NULL;
    plain_types_prepare();
    pid_t program = getpid();
    world_let_lockers_run(&gc->world);
    world_lock(&gc->world);
    world_let_sleepers_run(&gc->world);
    FOR_EACH_MUTATOR (thread, &gc->world.threads)
        thread_name_refresh(thread);
    gate_close(&gc->gate);
    pid_t copy = stop_and_copy(gc, order->purpose);
    if (!copy) {
        defer_to_program(program);
        adopt_names(gc);
        roots_retire_tlabs(&gc->parts);
        order->job(gc, order->question, answer);
        leave(0);
    }
    gate_open(&gc->gate);
    world_unlock(&gc->world);
    bool answered = copy > 0 && await_copy(copy, order->purpose);
    if (copy > 0 && gc->options.transparent_huge_pages)
        mapping_rejoin_huge_pages((void *)gc->heap.start, gc->heap.max_bytes);
    if (answered)
        return answer;
    snapshot_free(answer, order->answer_bytes);
    return NULL;
}

void snapshot_free(void *answer, size_t answer_bytes)
{
    munmap(answer, answer_bytes);
}
