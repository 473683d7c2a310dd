/* lull's two signals, and the program's view of its own.
 *
 * The stop signal is a real-time one, which the kernel refuses once RLIMIT_SIGPENDING is reached. The spare signal is a
 * standard one, which it never refuses, and which it never raises itself. That also reaches threads that are not
 * attached.
 *
 * While lull runs, the kernel has lull's handler for both. No attached thread blocks either, and no thread of the
 * program's blocks the spare. What the program asks for is recorded and shown back to it, and its handler gets the
 * signals that lull did not send. */
#pragma once

#include "safepoint/wait.h"

typedef int action_setter(int number, const struct sigaction *action, struct sigaction *before);

/* The kernel's sigaction, which is not glibc's. */
typedef struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} kernel_action;

/* On failure sets the last error. */
bool signals_claim(int stop);
void signals_release(void);
bool signals_is_claimed(int number);

/* Runs in a thread that is not attached when a summons reaches it. */
extern void (*_Atomic signals_on_unattached)(ucontext_t *context);
/* Returns the signal for summonses. If it can, it borrows one of glibc's, which also reaches threads that block "every"
 * signal, as libc's helpers and timer callbacks do. One caller at a time. */
int signals_begin_summons(void);
bool signals_summon(int number, pid_t thread);
void signals_end_summons(int number);

/* sigaction as the program sees it. `set` is libc's. */
int signals_set_action(action_setter *set, int number, const struct sigaction *action, struct sigaction *before);

/* Masks here are the kernel's: one bit for each signal, from 1. */
HOT uint64_t *signals_bits_of(sigset_t *set)
{
    return set->__val;
}

/* Those that the calling thread must not block or wait for. */
uint64_t signals_reserved(void);
/* Those of them that it has asked to block. */
extern __thread uint64_t signals_blocked_in_name;
/* After a sigprocmask that left those out: records what was asked for, and completes `before`. Both may be null. */
void signals_note_mask(int how, const uint64_t *asked, uint64_t *before);
/* When a thread has attached or detached: brings its real mask into line. */
void signals_settle_mask(void);
/* The same, for the mask that a handler will return to. */
void signals_settle_mask_in(ucontext_t *context);
