#include "runtime/core/command_thread.h"

#include "runtime/core/command_protocol.h"
#include "support/error.h"
#include "support/os.h"
#include "support/reentry.h"

_Atomic command_thread_state command_state;

/* These belong to whoever has made the state CHANGING. */
static pthread_t thread;
static void (*serve_client)(uint64_t token);

static _Atomic bool is_quitting; /* relaxed: sending the signal orders it */

static void *await_clients(UNUSED void *unused)
{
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

void command_thread_stop(void)
{
    for (unsigned turns = 0; load_relaxed(command_state) != COMMANDS_ABSENT; os_spin(&turns)) {
        if (begin_change(COMMANDS_PRESENT)) {
            store_relaxed(is_quitting, true);
            pthread_kill(thread, COMMAND_SIGNAL);
            os_thread_join(thread);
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

void command_thread_revive(mutator *self)
{
    /* relaxed: the flag is this thread's own. */
    if (self && !mutator_is_safe(self) && !self->waiting && !self->handler.context && !reentry_depth &&
        !__atomic_load_n(&self->fast.no_safepoint, __ATOMIC_RELAXED) &&
        mutator_runs_on(self, __builtin_frame_address(0)))
        safe_call(self, command_thread_restart, NULL);
}
