/* The libc calls that handle, mask or wait for signals. safepoint/signals.h says what they keep from the program. */
#include "safepoint/signals.h"
#include "runtime/libc/exports.h"

#include <ucontext.h>

typedef void plain_handler(int number);

EXPORTED(int, sigaction, int number, const struct sigaction *action, struct sigaction *before)
{
    return signals_set_action(LIBC(sigaction), number, action, before);
}

/* libc chooses the flags, which siginterrupt can change. Then the handler goes behind the trampoline. */
static plain_handler *set_handler(libc_call *set, int number, plain_handler *handler, int flags)
{
    struct sigaction before, action = {.sa_handler = handler, .sa_flags = flags};
    if (own_sigaction(number, NULL, &before) != 0)
        return SIG_ERR;
    if (!signals_is_claimed(number) || handler == SIG_ERR) {
        if (set((word)number, handler) == (word)SIG_ERR)
            return SIG_ERR;
        if (handler == SIG_DFL || handler == SIG_IGN || own_sigaction(number, NULL, &action) != 0)
            return before.sa_handler;
    }
    own_sigaction(number, &action, NULL);
    return before.sa_handler;
}

#define SETTER(name, flags)                                                  \
    EXPORTED(plain_handler *, name, int number, plain_handler *handler)      \
    {                                                                        \
        return set_handler(LIBC_WORDS(name), number, handler, (int)(flags)); \
    }

SETTER(signal, SA_RESTART)
SETTER(bsd_signal, SA_RESTART)
SETTER(ssignal, SA_RESTART)
SETTER(sysv_signal, SA_RESETHAND | SA_NODEFER)
SETTER(__sysv_signal, SA_RESETHAND | SA_NODEFER)

/* The set without lull's signals, in `room`. */
static word without_reserved(word set, sigset_t *room)
{
    if (!set)
        return 0;
    *room = (sigset_t){0};
    *signals_bits_of(room) = *signals_bits_of((sigset_t *)set) & ~signals_reserved();
    return (word)room;
}

static int change_mask(libc_call *change, int how, const sigset_t *set, sigset_t *before)
{
    /* liburcu restores a mask on lull's own threads, which would be adopted if that let the spare signal in. */
    if (os_creates_plain_thread || (os_is_own_thread && !mutator_current()))
        return (int)change((word)how, set, before);
    sigset_t room;
    uint64_t asked = set ? *signals_bits_of((sigset_t *)set) : 0;
    int outcome = (int)change((word)how, how == SIG_UNBLOCK ? (word)set : without_reserved((word)set, &room), before);
    if (outcome == 0)
        signals_note_mask(how, set ? &asked : NULL, before ? signals_bits_of(before) : NULL);
    return outcome;
}

EXPORTED(int, sigprocmask, int how, const sigset_t *set, sigset_t *before)
{
    return change_mask(LIBC_WORDS(sigprocmask), how, set, before);
}

EXPORTED(int, pthread_sigmask, int how, const sigset_t *set, sigset_t *before)
{
    return change_mask(LIBC_WORDS(pthread_sigmask), how, set, before);
}

/* Says whether it was blocked before, or returns -1. */
static int change_one(int how, int number)
{
    sigset_t one, before;
    sigemptyset(&one);
    return sigaddset(&one, number) != 0 || own_sigprocmask(how, &one, &before) != 0 ? -1 : sigismember(&before, number);
}

EXPORTED(int, sighold, int number)
{
    return MIN(change_one(SIG_BLOCK, number), 0);
}

EXPORTED(int, sigrelse, int number)
{
    return MIN(change_one(SIG_UNBLOCK, number), 0);
}

EXPORTED(int, sigignore, int number)
{
    return own_sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

EXPORTED(plain_handler *, sigset, int number, plain_handler *handler)
{
    struct sigaction before, action = {.sa_handler = handler};
    if (own_sigaction(number, handler == SIG_HOLD ? NULL : &action, &before) != 0)
        return SIG_ERR;
    return change_one(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, number) > 0 ? SIG_HOLD : before.sa_handler;
}

#define WAIT_WITH_SET(name, count, set)                        \
    EXPORTED(word, name, WORDS)                                \
    {                                                          \
        sigset_t room;                                         \
        (set) = without_reserved(set, &room);                  \
        return libc_wait_here(FIRST(count), LIBC_WORDS(name)); \
    }

WAIT_WITH_SET(sigsuspend, 1, a)
WAIT_WITH_SET(sigwait, 2, a)
WAIT_WITH_SET(sigwaitinfo, 2, a)
WAIT_WITH_SET(sigtimedwait, 3, a)
WAIT_WITH_SET(ppoll, 4, d)
WAIT_WITH_SET(__ppoll_chk, 5, d)
WAIT_WITH_SET(pselect, 6, f)
WAIT_WITH_SET(epoll_pwait, 5, e)
WAIT_WITH_SET(epoll_pwait2, 5, e)

/* Any thread may read the descriptor. */
EXPORTED(int, signalfd, int descriptor, const sigset_t *set, int flags)
{
    sigset_t room;
    word given = without_reserved((word)set, &room);
    for (int number = SIGRTMIN; given && number <= SIGRTMAX; number++)
        if (signals_is_claimed(number))
            sigdelset(&room, number);
    return (int)LIBC_WORDS(signalfd)((word)descriptor, given, flags);
}

/* Unless the thread has blocked them behind libc's back already. */
static void allow_stops_in(ucontext_t *context)
{
    uint64_t now, blocked = *signals_bits_of(&context->uc_sigmask) & signals_reserved();
    if (!blocked)
        return;
    os_mask_signals(SIG_BLOCK, NULL, &now);
    *signals_bits_of(&context->uc_sigmask) &= ~blocked | now;
}

/* A coroutine's stack may be a local array, as in makecontext's manual. Nothing then shows that the thread has left its
 * own stack, and the frames below that array must still be scanned. */
EXPORTED(int, swapcontext, ucontext_t *from, ucontext_t *to)
{
    allow_stops_in(to);
    mutator *self = mutator_current();
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0), stack = (uintptr_t)to->uc_stack.ss_sp;
    if (!self || self->fiber || !mutator_owns(self, (void *)frame) || stack < frame || stack >= self->stack_high ||
        (self->swapped_at && self->swapped_at <= frame))
        return LIBC(swapcontext)(from, to);
    uintptr_t before = self->swapped_at;
    self->swapped_at = frame;
    int outcome = LIBC(swapcontext)(from, to);
    if (mutator_current())
        mutator_current()->swapped_at = before;
    return outcome;
}

EXPORTED(int, setcontext, ucontext_t *context)
{
    allow_stops_in(context);
    return LIBC(setcontext)(context);
}
