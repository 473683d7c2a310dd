/* syscall(), for the calls that wait, execute, confine the thread, or handle or mask signals. */
#include "runtime/libc/exports.h"
#include "safepoint/raw_wait.h"
#include "safepoint/signals.h"
#include "support/system_call.h"

#include <unistd.h>

static int set_raw_action(int number, const kernel_action *given, kernel_action *found)
{
    /* The kernel tries each address for lull: SIGKILL's action can be read, and a new one is read and refused. */
    if (given && SYSTEM_CALL(SYS_rt_sigaction, SIGKILL, given, NULL, sizeof given->mask) == -EFAULT)
        return errno = EFAULT, -1;
    struct sigaction before, action = {.sa_sigaction = given ? given->handler : NULL};
    if (given) {
        action.sa_flags = (int)given->flags;
        *signals_bits_of(&action.sa_mask) = given->mask;
    }
    int outcome = signals_set_action(LIBC(sigaction), number, given ? &action : NULL, &before);
    if (found && outcome == 0 && SYSTEM_CALL(SYS_rt_sigaction, SIGKILL, NULL, found, sizeof found->mask) == -EFAULT)
        return errno = EFAULT, -1;
    if (found && outcome == 0)
        *found =
            (kernel_action){before.sa_sigaction, (unsigned)before.sa_flags, NULL, *signals_bits_of(&before.sa_mask)};
    return outcome;
}

static word change_raw_mask(int how, const uint64_t *given, uint64_t *before)
{
    /* The kernel reads the mask before it refuses an operation. */
    if (given && SYSTEM_CALL(SYS_rt_sigprocmask, -1, given, NULL, sizeof *given) == -EFAULT)
        return errno = EFAULT, (word)-1;
    uint64_t asked = given ? *given : 0, allowed = how == SIG_UNBLOCK ? asked : asked & ~signals_reserved();
    word outcome = LIBC_WORDS(syscall)(SYS_rt_sigprocmask, (long)how, given ? &allowed : NULL, before, sizeof asked);
    if (outcome == 0)
        signals_note_mask(how, given ? &asked : NULL, before);
    return outcome;
}

EXPORTED(word, syscall, long number, WORDS)
{
    const mutator *self = mutator_current();
    if (number == SYS_rt_sigaction && signals_is_claimed((int)a) && d == sizeof(uint64_t))
        return (word)set_raw_action((int)a, (const kernel_action *)b, (kernel_action *)c);
    if (number == SYS_rt_sigprocmask && d == sizeof(uint64_t))
        return change_raw_mask((int)a, (const uint64_t *)b, (uint64_t *)c);
    if (number == SYS_unshare || number == SYS_setns || number == SYS_capset || number == SYS_prctl ||
        number == SYS_seccomp || number == SYS_landlock_restrict_self)
        libc_note_confinement(number, a);
    if (self && !mutator_is_safe(self) &&
        (raw_wait_is_known(number) || ((number == SYS_execve || number == SYS_execveat) && self->id == gettid()))) {
        UNUSED volatile word first = a, second = b, third = c, fourth = d, fifth = e, sixth = f;
        WAIT_FROM_HERE(NULL);
        return LIBC_WORDS(syscall)((word)number, a, b, c, d, e, f);
    }
    return LIBC_WORDS(syscall)((word)number, a, b, c, d, e, f);
}
