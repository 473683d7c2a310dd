#include "safepoint/signals.h"

#include "safepoint/raw_wait.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(number) ((uint64_t)1 << ((number)-1))

/* With this one, setuid and its family reach every thread. So no call of glibc's blocks it or waits for it. */
enum { LIBCS_SIGNAL = 33 };

/* What the program has asked for. relaxed: the system call that installs the trampoline orders these. */
static struct program_action {
    signal_handler *_Atomic handler;
    _Atomic int flags;
    _Atomic uint64_t mask;
} actions[NSIG];

static _Atomic uint64_t claimed;
static _Atomic pid_t owner;                /* a child of vfork shares this memory, but not the handlers */
static __thread volatile bool is_claiming; /* libc declares that sigaction cannot call back into this file */
__thread uint64_t signals_blocked_in_name;
void (*_Atomic signals_on_unattached)(ucontext_t *context);

static void own_the_actions(void)
{
    store_relaxed(owner, getpid());
}

__attribute__((constructor(101))) static void follow_forks(void)
{
    own_the_actions();
    pthread_atfork(NULL, NULL, own_the_actions);
}

static bool is_function(signal_handler *handler)
{
    return (uintptr_t)handler != (uintptr_t)SIG_DFL && (uintptr_t)handler != (uintptr_t)SIG_IGN;
}

static void trampoline(int number, siginfo_t *information, void *context)
{
    signal_handler *handler = load_relaxed(actions[number].handler);
    if (is_function(handler))
        wait_run_handler(handler, number, information, context);
}

static void record(int number, struct sigaction action)
{
    store_relaxed(actions[number].flags, action.sa_flags);
    store_relaxed(actions[number].mask, *signals_bits_of(&action.sa_mask));
    store_relaxed(actions[number].handler, action.sa_sigaction);
}

static struct sigaction recorded(int number)
{
    struct sigaction action = {.sa_sigaction = load_relaxed(actions[number].handler),
                               .sa_flags = load_relaxed(actions[number].flags)};
    *signals_bits_of(&action.sa_mask) = load_relaxed(actions[number].mask);
    return action;
}

/* A signal that lull did not send. */
static void pass_on(int number, siginfo_t *information, ucontext_t *context)
{
    signal_handler *handler = load_relaxed(actions[number].handler);
    if (is_function(handler)) {
        uint64_t mask = *signals_bits_of(&context->uc_sigmask) | load_relaxed(actions[number].mask) | BIT(number);
        if (load_relaxed(actions[number].flags) & (int)SA_RESETHAND)
            store_relaxed(actions[number].handler, NULL);
        os_mask_signals(SIG_SETMASK, &mask, NULL);
        wait_run_handler(handler, number, information, context);
    } else if (!handler && !(signals_blocked_in_name & BIT(number))) {
        is_claiming = true;
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        (void)raise(number);
    }
}

static void finish_call(ucontext_t *context)
{
    if (mutator_current() && !safe_is_on_unknown_alternate_stack(mutator_current(), context))
        raw_wait_finish(context);
}

static void on_signal(int number, siginfo_t *information, void *context)
{
    KEEP_ERRNO;
    const mutator *self = mutator_current();
    /* Beyond RLIMIT_SIGPENDING, a signal comes without its sender. */
    bool is_from_within = information->si_code == SI_TKILL
                              ? information->si_pid == getpid()
                              : information->si_code == SI_USER && !information->si_pid && number == SPARE_SIGNAL;
    void (*adopt)(ucontext_t *) = atomic_load(&signals_on_unattached); /* seq_cst: acquires what it needs */
    if (is_from_within && !self && adopt && number == SPARE_SIGNAL) {
        adopt(context);
    } else if (is_from_within && ((self && load_relaxed(self->state) & MUTATOR_PENDING) || number == SPARE_SIGNAL ||
                                  !is_function(load_relaxed(actions[number].handler)))) {
        /* Real-time signals queue, so if this one was the program's, lull's own is passed on in its place. */
        safe_on_signal(number, information, context);
    } else {
        pass_on(number, information, context);
        return;
    }
    finish_call(context);
}

static kernel_action libcs_action; /* the system call that installs on_libcs_signal orders this */

static void on_libcs_signal(int number, siginfo_t *information, void *context)
{
    if (information->si_code != SI_QUEUE) {
        libcs_action.handler(number, information, context);
    } else if (!mutator_current()) {
        KEEP_ERRNO;
        atomic_load (&signals_on_unattached)(context);
        finish_call(context);
    }
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void __tsan_init(void);

int signals_begin_summons(void)
{
    /* ThreadSanitizer must see every handler begin. */
    if (__tsan_init || syscall(SYS_rt_sigaction, LIBCS_SIGNAL, NULL, &libcs_action, sizeof(uint64_t)) != 0 ||
        !is_function(libcs_action.handler))
        return SPARE_SIGNAL;
    kernel_action own = {on_libcs_signal, libcs_action.flags & ~(unsigned long)SA_ONSTACK, libcs_action.restorer,
                         ~(uint64_t)0};
    return syscall(SYS_rt_sigaction, LIBCS_SIGNAL, &own, NULL, sizeof(uint64_t)) == 0 ? LIBCS_SIGNAL : SPARE_SIGNAL;
}

bool signals_summon(int number, pid_t thread)
{
    /* glibc's handler ignores one that is queued, so this may come late. */
    siginfo_t queued = {.si_signo = number, .si_code = SI_QUEUE};
    return (number == LIBCS_SIGNAL && syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, number, &queued) == 0) ||
           tgkill(getpid(), thread, SPARE_SIGNAL) == 0;
}

void signals_end_summons(int number)
{
    if (number == LIBCS_SIGNAL)
        syscall(SYS_rt_sigaction, LIBCS_SIGNAL, &libcs_action, NULL, sizeof(uint64_t));
}

static bool claim(int number)
{
    struct sigaction before, action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    /* sigfillset would leave out the cancellation signal, which must not unwind a stopped thread. */
    memset(&action.sa_mask, 0xFF, sizeof action.sa_mask);
    if (sigaction(number, NULL, &before) != 0)
        return false;
    record(number, before);
    is_claiming = true;
    bool good = sigaction(number, &action, NULL) == 0;
    is_claiming = false;
    atomic_fetch_or_explicit(&claimed, good ? BIT(number) : 0, memory_order_relaxed);
    return good;
}

bool signals_claim(int stop)
{
    if (claim(stop) && claim(SPARE_SIGNAL))
        return true;
    error_set("Could not handle signal %d (%m): choose another with -XX:StopSignal.", stop);
    signals_release();
    return false;
}

void signals_release(void)
{
    uint64_t released = atomic_exchange_explicit(&claimed, 0, memory_order_relaxed);
    for (int number = 1; number < NSIG; number++) {
        if (!(released & BIT(number)))
            continue;
        struct sigaction action = recorded(number);
        /* Ignoring it first discards any that a thread still has masked. */
        sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        sigaction(number, &action, NULL);
    }
}

bool signals_is_claimed(int number)
{
    return number > 0 && number < NSIG && load_relaxed(claimed) & BIT(number);
}

int signals_set_action(action_setter *set, int number, const struct sigaction *action, struct sigaction *before)
{
    if (number <= 0 || number >= NSIG || is_claiming)
        return set(number, action, before);
    struct sigaction known = recorded(number), given, found;
    bool may_record = action && (!load_relaxed(owner) || load_relaxed(owner) == getpid());
    if (signals_is_claimed(number) && (may_record || !action)) {
        if (action)
            record(number, *action);
        if (before)
            *before = known;
        return 0;
    }
    if (may_record && is_function(action->sa_sigaction) && action->sa_sigaction != trampoline) {
        record(number, given = *action);
        given.sa_sigaction = trampoline;
        given.sa_flags |= SA_SIGINFO;
        *signals_bits_of(&given.sa_mask) &= ~(BIT(SPARE_SIGNAL) | load_relaxed(claimed));
        action = &given;
    }
    if (set(number, action, &found) != 0)
        return -1;
    if (found.sa_sigaction == trampoline) {
        found.sa_sigaction = known.sa_sigaction;
        found.sa_flags &= known.sa_flags | ~SA_SIGINFO;
        *signals_bits_of(&found.sa_mask) |=
            *signals_bits_of(&known.sa_mask) & (BIT(SPARE_SIGNAL) | load_relaxed(claimed));
    }
    if (before)
        *before = found.sa_sigaction == on_signal ? known : found;
    return 0;
}

uint64_t signals_reserved(void)
{
    return BIT(SPARE_SIGNAL) | (mutator_current() ? load_relaxed(claimed) : 0);
}

void signals_note_mask(int how, const uint64_t *asked, uint64_t *before)
{
    uint64_t named = signals_blocked_in_name;
    if (before)
        *before |= named;
    if (asked && how == SIG_UNBLOCK)
        signals_blocked_in_name = named & ~*asked;
    else if (asked)
        signals_blocked_in_name = (how == SIG_BLOCK ? named : 0) | (*asked & signals_reserved());
}

static uint64_t settled(uint64_t mask)
{
    uint64_t wanted = mask | signals_blocked_in_name;
    signals_blocked_in_name = wanted & signals_reserved();
    return wanted & ~signals_reserved();
}

void signals_settle_mask(void)
{
    uint64_t mask;
    os_mask_signals(SIG_BLOCK, NULL, &mask);
    uint64_t changed = settled(mask);
    if (changed != mask)
        os_mask_signals(SIG_SETMASK, &changed, NULL);
}

void signals_settle_mask_in(ucontext_t *context)
{
    *signals_bits_of(&context->uc_sigmask) = settled(*signals_bits_of(&context->uc_sigmask));
}
