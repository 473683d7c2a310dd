#include "runtime/core/command_thread.h"

#include "runtime/core/command_protocol.h"
#include "support/error.h"
#include "support/os.h"
#include "support/reentry.h"

#include <unistd.h>

_Atomic command_thread_state command_state;

/* These belong to whoever has made the state CHANGING. */
static pthread_t thread;
static pid_t thread_id; /* it writes this, and only its joiner reads it */
static void (*serve_client)(uint64_t token);

static _Atomic bool is_quitting; /* relaxed: sending the signal orders it */

static void *await_clients(UNUSED void *unused)
{
    thread_id = gettid();
    sigset_t call;
    sigemptyset(&call);
    sigaddset(&call, COMMAND_SIGNAL);
    while (!command_thread_is_quitting()) {
        siginfo_t sent;
        if (sigwaitinfo(&call, &sent) == COMMAND_SIGNAL && sent.si_code == SI_QUEUE)
            serve_client((uintptr_t)sent.si_value.sival_ptr);
    }
    return NULL;
}

/* acquire, and release in end_change: a lock. */
static bool begin_change(command_thread_state from)
{
    return atomic_compare_exchange_strong_explicit(&command_state, &from, COMMANDS_CHANGING, memory_order_acquire,
                                                   memory_order_relaxed);
}

static void end_change(command_thread_state to)
{
    atomic_store_explicit(&command_state, to, memory_order_release);
}

static bool start(void)
{
    store_relaxed(is_quitting, false);
    bool started = os_thread_start(&thread, COMMAND_THREAD_NAME, await_clients, NULL);
    end_change(started ? COMMANDS_PRESENT : COMMANDS_ABSENT);
    return started;
}

bool command_thread_start(void (*serve)(uint64_t token))
{
    if (!begin_change(COMMANDS_ABSENT))
        return true;
    serve_client = serve;
    return start();
}

static void end_thread(void)
{
    store_relaxed(is_quitting, true);
    pthread_kill(thread, COMMAND_SIGNAL);
    os_thread_join(thread);
}

void command_thread_stop(void)
{
    for (unsigned turns = 0; load_relaxed(command_state) != COMMANDS_ABSENT; os_spin(&turns)) {
        if (begin_change(COMMANDS_PRESENT)) {
            end_thread();
            end_change(COMMANDS_ABSENT);
        } else if (begin_change(COMMANDS_LACKING)) {
            end_change(COMMANDS_ABSENT);
        }
    }
}

bool command_thread_is_quitting(void)
{
    return load_relaxed(is_quitting);
}

void command_thread_after_fork(void)
{
    if (load_relaxed(command_state) != COMMANDS_ABSENT)
        store_relaxed(command_state, COMMANDS_LACKING);
}

void *command_thread_restart(UNUSED void *unused)
{
    if (begin_change(COMMANDS_LACKING) && !start())
        error_warn("lull-cmd cannot reach the child of a fork: %s", error_last());
    return NULL;
}

/* A child of vfork or of a bare clone has its parent's record. relaxed: the flag is this thread's own. */
static bool may_change_here(const mutator *self)
{
    return self && !mutator_is_safe(self) && !self->waiting && !self->handler.context && !reentry_depth &&
           !__atomic_load_n(&self->fast.no_safepoint, __ATOMIC_RELAXED) &&
           mutator_runs_on(self, __builtin_frame_address(0)) && self->id == gettid();
}

/* The child has not used lull, and may have forbidden itself threads, so a failure is not worth a warning. */
static void *restart_quietly(UNUSED void *unused)
{
    if (begin_change(COMMANDS_LACKING))
        start();
    return NULL;
}

void command_thread_revive(mutator *self)
{
    if (may_change_here(self))
        safe_call(self, restart_quietly, NULL);
}

static void *withdraw(UNUSED void *unused)
{
    KEEP_ERRNO;
    if (!begin_change(COMMANDS_PRESENT))
        return NULL;
    end_thread();
    /* A joined thread still counts for a moment. The kernel drops its ID and then its place in the process under one
     * lock, which sigpending takes too. */
    for (unsigned turns = 0; tgkill(getpid(), thread_id, 0) == 0;)
        os_spin(&turns);
    sigpending(&(sigset_t){0});
    end_change(COMMANDS_LACKING);
    return NULL;
}

void command_thread_withdraw(mutator *self)
{
    if (load_relaxed(command_state) == COMMANDS_PRESENT && may_change_here(self))
        safe_call(self, withdraw, NULL);
}
