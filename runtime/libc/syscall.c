/* syscall(), for the calls that wait, execute, or handle or mask signals. */
#include "runtime/libc/exports.h"
#include "safepoint/raw_wait.h"
#include "safepoint/signals.h"

#include <sys/syscall.h>
#include <unistd.h>

UNSANITIZED __attribute__((noinline)) static word wait_in_system_call(long number, WORDS)
{
    UNUSED volatile word kept[] = {a, b, c, d, e, f};
    WAIT_FROM_HERE(NULL);
    return LIBC_WORDS(syscall)((word)number, a, b, c, d, e, f);
}

/* The kernel's sigaction. */
typedef struct raw_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} raw_action;

static int set_raw_action(int number, const raw_action *given, raw_action *found)
{
    struct sigaction before, action = {.sa_sigaction = given ? given->handler : NULL};
    if (given) {
        action.sa_flags = (int)given->flags;
        *signals_bits_of(&action.sa_mask) = given->mask;
    }
    int outcome = signals_set_action(LIBC(sigaction), number, given ? &action : NULL, &before);
    if (found && outcome == 0)
        *found = (raw_action){before.sa_sigaction, (unsigned)before.sa_flags, NULL, *signals_bits_of(&before.sa_mask)};
    return outcome;
}

EXPORTED(word, syscall, long number, WORDS)
{
    const mutator *self = mutator_current();
    if (number == SYS_rt_sigaction && signals_is_claimed((int)a) && d == sizeof(uint64_t))
        return (word)set_raw_action((int)a, (const raw_action *)b, (raw_action *)c);
    /* With an invalid operation, the call is a common way to ask whether an address can be read. */
    bool is_operation = (int)a == SIG_BLOCK || (int)a == SIG_UNBLOCK || (int)a == SIG_SETMASK;
    if (number == SYS_rt_sigprocmask && d == sizeof(uint64_t) && (is_operation || !b)) {
        uint64_t asked = b ? *(const uint64_t *)b : 0,
                 allowed = (int)a == SIG_UNBLOCK ? asked : asked & ~signals_reserved();
        word outcome = LIBC_WORDS(syscall)((word)number, a, b ? &allowed : NULL, c, d);
        if (outcome == 0)
            signals_note_mask((int)a, b ? &asked : NULL, (uint64_t *)c);
        return outcome;
    }
    if (self && !mutator_is_safe(self) &&
        (raw_wait_is_known(number) || ((number == SYS_execve || number == SYS_execveat) && self->id == gettid())))
        return wait_in_system_call(number, a, b, c, d, e, f);
    return LIBC_WORDS(syscall)((word)number, a, b, c, d, e, f);
}
