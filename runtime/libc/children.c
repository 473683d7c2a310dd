/* When the child of a fork has the thread that answers lull-cmd.
 *
 * Until it allocates, the child would be a single thread without lull. It gets this one when it first waits as a server
 * does. It may still be setting itself up, so the thread leaves again before a call that needs the process to itself,
 * or that takes rights from the caller alone. A thread that is started later inherits the change. */
#include "runtime/libc/exports.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* A filter may kill the process for starting a thread. relaxed: a thread that installs one has set this itself. */
static _Atomic bool has_filter;

static bool is_idling(libc_call *call)
{
    /* clang-format off */
    static const libc_name idlers[] = {
        LIBC_read, LIBC___read_chk, LIBC_readv, LIBC_eventfd_read, LIBC_splice,
        LIBC_fread, LIBC_fread_unlocked, LIBC___fread_chk, LIBC___fread_unlocked_chk,
        LIBC_fgets, LIBC_fgets_unlocked, LIBC___fgets_chk, LIBC___fgets_unlocked_chk,
        LIBC_getline, LIBC_getdelim, LIBC___getdelim, LIBC_fgetc, LIBC_getc, LIBC_getchar, LIBC___uflow,
        LIBC_accept, LIBC_accept4, LIBC_recv, LIBC___recv_chk, LIBC_recvfrom, LIBC_recvmsg, LIBC_recvmmsg,
        LIBC_poll, LIBC___poll_chk, LIBC_ppoll, LIBC___ppoll_chk, LIBC_select, LIBC_pselect,
        LIBC_epoll_wait, LIBC_epoll_pwait, LIBC_epoll_pwait2,
        LIBC_sleep, LIBC_usleep, LIBC_nanosleep, LIBC_clock_nanosleep, LIBC_thrd_sleep,
        LIBC_pause, LIBC_sigsuspend, LIBC_sigwait, LIBC_sigwaitinfo, LIBC_sigtimedwait,
        LIBC_pthread_cond_wait, LIBC_pthread_cond_timedwait, LIBC_pthread_cond_clockwait, LIBC_pthread_join,
        LIBC_pthread_mutex_lock, LIBC_flock, LIBC_sem_wait, LIBC_sem_timedwait, LIBC_sem_clockwait, LIBC_semop,
        LIBC_msgrcv, LIBC_mq_receive, LIBC_mq_timedreceive,
        LIBC_wait, LIBC_waitpid, LIBC_waitid, LIBC_wait3, LIBC_wait4,
    };
    /* clang-format on */
    bool found = false;
    for (size_t i = 0; i < sizeof idlers / sizeof *idlers; i++)
        found |= call == __atomic_load_n(&libc_originals[idlers[i]], __ATOMIC_RELAXED); /* as in LIBC_WORDS */
    return found;
}

void libc_note_wait_in_child(libc_call *call)
{
    if (!load_relaxed(has_filter) && is_idling(call))
        command_thread_revive(mutator_current());
}

void libc_note_confinement(long number, word first)
{
    int option = number == SYS_prctl ? (int)first : 0;
    if (option == PR_SET_NAME || option == PR_GET_NAME)
        return;
    if (option == PR_SET_SECCOMP || (number == SYS_seccomp && (unsigned)first <= SECCOMP_SET_MODE_FILTER))
        store_relaxed(has_filter, true);
    if (mutator_current() && load_relaxed(runtime_collector()->lacks_threads))
        command_thread_withdraw(mutator_current());
}

#define CONFINES(name)                             \
    EXPORTED(word, name, WORDS)                    \
    {                                              \
        libc_note_confinement(SYS_##name, a);      \
        return LIBC_WORDS(name)(a, b, c, d, e, f); \
    }

CONFINES(unshare)
CONFINES(setns)
CONFINES(capset)
CONFINES(prctl)
