/* exec. A pending stop signal would outlive its handler and kill the new program, so the call is a wait, which no
 * signal is sent into (INV-QUIET-BLOCKING). The new program inherits the mask that the thread has asked for. */
#include "runtime/libc/exports.h"
#include "safepoint/signals.h"

#include <stdarg.h>
#include <unistd.h>

UNSANITIZED static word execute(WORDS, libc_call *call)
{
    const mutator *self = mutator_current();
    /* A child of vfork shares its parent's record, and would leave that safe. No signal is sent to it. */
    bool is_own = !self || self->id == gettid();
    uint64_t before;
    os_mask_signals(SIG_BLOCK, &signals_blocked_in_name, &before);
    word outcome = is_own ? libc_wait(a, b, c, d, e, f, call) : call(a, b, c, d, e, f);
    os_mask_signals(SIG_SETMASK, &before, NULL);
    return outcome;
}

#define EXEC(name, count)                               \
    EXPORTED(word, name, WORDS)                         \
    {                                                   \
        return execute(FIRST(count), LIBC_WORDS(name)); \
    }

EXEC(execve, 3)
EXEC(execv, 2)
EXEC(execvp, 2)
EXEC(execvpe, 3)
EXEC(fexecve, 3)
EXEC(execveat, 5)

static int execute_list(libc_call *call, const char *file, const char *first, va_list rest, bool has_environment)
{
    size_t count = 0;
    va_list again;
    va_copy(again, rest);
    for (const char *argument = first; argument; argument = va_arg(again, const char *))
        count++;
    va_end(again);
    const char *arguments[count + 1];
    arguments[0] = first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, const char *);
    return (int)execute((word)file, (word)arguments, has_environment ? va_arg(rest, word) : 0, 0, 0, 0, call);
}

#define EXEC_LIST(name, with_vector, has_environment)                                            \
    EXPORTED(int, name, const char *file, const char *first, ...)                                \
    {                                                                                            \
        va_list rest;                                                                            \
        va_start(rest, first);                                                                   \
        int outcome = execute_list(LIBC_WORDS(with_vector), file, first, rest, has_environment); \
        va_end(rest);                                                                            \
        return outcome;                                                                          \
    }

EXEC_LIST(execl, execv, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvp, false)
