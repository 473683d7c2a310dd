/* The kernel leaves an interrupted call in one of three ways.
 * - It has stepped back, to make the call again after the handler. The registers hold the whole call.
 * - It has failed the call with EINTR. Until the handler returns, restart_syscall goes on with a sleep, a poll or a
 *   futex wait, to the same deadline. Any other call is made again.
 * - It has returned a part of a transfer.
 * In the last two, the result has overwritten the call's number on x86-64, and its first argument on aarch64. The
 * number is then read from the instruction that loaded it, if that is the one before the call. */
#include "safepoint/raw_wait.h"

#include "safepoint/wait.h"
#include "support/system_call.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { UNKNOWN = -1, LONGEST_LOOK_BACK = 7 };

typedef struct system_call {
    long number, arguments[6];
} system_call;

bool raw_wait_is_known(long number)
{
    /* clang-format off */
    static const bool known[] = {
        [SYS_read] = 1, [SYS_write] = 1, [SYS_readv] = 1, [SYS_writev] = 1,
        [SYS_pread64] = 1, [SYS_pwrite64] = 1, [SYS_preadv] = 1, [SYS_pwritev] = 1,
        [SYS_preadv2] = 1, [SYS_pwritev2] = 1, [SYS_sendfile] = 1, [SYS_splice] = 1,
        [SYS_tee] = 1, [SYS_vmsplice] = 1, [SYS_copy_file_range] = 1, [SYS_openat] = 1,
        [SYS_flock] = 1, [SYS_fcntl] = 1, [SYS_fsync] = 1, [SYS_fdatasync] = 1,
        [SYS_accept] = 1, [SYS_accept4] = 1, [SYS_connect] = 1, [SYS_recvfrom] = 1,
        [SYS_sendto] = 1, [SYS_recvmsg] = 1, [SYS_sendmsg] = 1, [SYS_recvmmsg] = 1,
        [SYS_sendmmsg] = 1, [SYS_futex] = 1, [SYS_nanosleep] = 1, [SYS_clock_nanosleep] = 1,
        [SYS_ppoll] = 1, [SYS_pselect6] = 1, [SYS_epoll_pwait] = 1, [SYS_wait4] = 1,
        [SYS_waitid] = 1, [SYS_rt_sigsuspend] = 1, [SYS_rt_sigtimedwait] = 1, [SYS_msgrcv] = 1,
        [SYS_msgsnd] = 1, [SYS_semop] = 1, [SYS_semtimedop] = 1, [SYS_mq_timedreceive] = 1,
        [SYS_mq_timedsend] = 1, [SYS_io_getevents] = 1, [SYS_io_pgetevents] = 1, [SYS_io_uring_enter] = 1,
        [SYS_getrandom] = 1,
#ifdef SYS_epoll_pwait2
        [SYS_epoll_pwait2] = 1,
#endif
#ifdef SYS_futex_waitv
        [SYS_futex_waitv] = 1,
#endif
#ifdef __x86_64__
        [SYS_open] = 1, [SYS_poll] = 1, [SYS_select] = 1, [SYS_epoll_wait] = 1,
        [SYS_pause] = 1,
#endif
    };
    /* clang-format on */
    return (unsigned long)number < sizeof known && known[number];
}

#ifdef __x86_64__
#define COUNTER(context) (context)->uc_mcontext.gregs[REG_RIP]
#define RESULT(context) (context)->uc_mcontext.gregs[REG_RAX]
static const unsigned char instruction[] = {0x0F, 0x05};

static system_call call_in(const ucontext_t *context)
{
    const greg_t *all = context->uc_mcontext.gregs;
    return (system_call){all[REG_RAX],
                         {all[REG_RDI], all[REG_RSI], all[REG_RDX], all[REG_R10], all[REG_R8], all[REG_R9]}};
}

static long number_of_ended_call(const ucontext_t *context, const unsigned char *code)
{
    if (context->uc_mcontext.gregs[REG_RCX] != COUNTER(context)) /* the instruction leaves them equal */
        return UNKNOWN;
    if (code[-7] == 0xB8 && !code[-4] && !code[-3]) /* mov $number, %eax */
        return code[-6] | code[-5] << 8;
    return code[-4] == 0x31 && code[-3] == 0xC0 ? 0 : UNKNOWN; /* xor %eax, %eax */
}
#else
#define COUNTER(context) (context)->uc_mcontext.pc
#define RESULT(context) (context)->uc_mcontext.regs[0]
static const unsigned char instruction[] = {0x01, 0x00, 0x00, 0xD4};

static system_call call_in(const ucontext_t *context)
{
    system_call call = {.number = (long)context->uc_mcontext.regs[8]};
    memcpy(call.arguments, context->uc_mcontext.regs, sizeof call.arguments);
    return call;
}

/* Only those that restart_syscall can finish. */
static long number_of_ended_call(const ucontext_t *context, UNUSED const unsigned char *code)
{
    system_call call = call_in(context);
    bool is_relative = call.number == SYS_clock_nanosleep && !(call.arguments[1] & TIMER_ABSTIME);
    return call.number == SYS_nanosleep || is_relative ? call.number : UNKNOWN;
}
#endif

static bool keeps_its_deadline(const system_call *call)
{
#ifdef SYS_poll
    if (call->number == SYS_poll)
        return true;
#endif
    long operation = call->arguments[1] & FUTEX_CMD_MASK;
    return call->number == SYS_nanosleep ||
           (call->number == SYS_clock_nanosleep && !(call->arguments[1] & TIMER_ABSTIME)) ||
           (call->number == SYS_futex && operation == FUTEX_WAIT && call->arguments[3]);
}

static long make(const system_call *call)
{
    const long *all = call->arguments;
    return system_call_with(call->number, all[0], all[1], all[2], all[3], all[4], all[5]);
}

static bool is_stream(long descriptor)
{
    int type = SOCK_STREAM; /* as a pipe is */
    socklen_t bytes = sizeof type;
    getsockopt((int)descriptor, SOL_SOCKET, SO_TYPE, &type, &bytes);
    return type == SOCK_STREAM;
}

/* False if the call was not made: the thread cannot be safe here, or one of the program's handlers has ended it. */
__attribute__((noinline, no_sanitize("address"))) static bool make_as_wait(const system_call *call,
                                                                           const ucontext_t *context, long *result)
{
    WAIT_FROM_HERE(context);
    if (!wait_.has_begun)
        return false;
    unsigned handlers = wait_handlers_run;
    uint64_t all;
    os_mask_signals(SIG_SETMASK, (const uint64_t *)&context->uc_sigmask, &all);
    bool is_made = handlers == wait_handlers_run;
    /* Cancellation unwinds only from a call, and the pointer keeps this from being taken for one that cannot. */
    long (*volatile opaque)(const system_call *) = make;
    if (is_made)
        *result = opaque(call);
    os_mask_signals(SIG_SETMASK, &all, NULL);
    return is_made;
}

/* For a call that waits until it has moved all its bytes: gives its buffers in `whole`, which may point to `only`. */
static bool find_buffers(const system_call *call, struct msghdr *whole, struct iovec *only)
{
    const long *all = call->arguments;
    long number = call->number, flags = all[number == SYS_recvmsg ? 2 : 3];
    if ((number == SYS_recvfrom || number == SYS_recvmsg) && (flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL)
        return false;
    *only = (struct iovec){(void *)all[1], (size_t)all[2]};
    if (number == SYS_write || number == SYS_sendto || number == SYS_recvfrom)
        *whole = (struct msghdr){.msg_iov = only, .msg_iovlen = 1};
    else if (number == SYS_writev || (number == SYS_pwritev2 && all[3] == -1))
        *whole = (struct msghdr){.msg_iov = only->iov_base, .msg_iovlen = (unsigned)all[2]};
    else if (number == SYS_sendmsg || number == SYS_recvmsg)
        *whole = *(const struct msghdr *)all[1];
    else
        return false;
    return number != SYS_recvmsg || !whole->msg_control; /* the kernel has overwritten how much room that has */
}

/* The same call for one buffer. A message's address and control data have gone with its first bytes. */
static system_call call_for(const system_call *call, const struct iovec *buffer)
{
    system_call part = *call;
    if (call->number == SYS_sendmsg || call->number == SYS_recvmsg)
        part = (system_call){call->number == SYS_sendmsg ? SYS_sendto : SYS_recvfrom,
                             {[0] = call->arguments[0], [3] = call->arguments[2]}};
    bool is_vectored = call->number == SYS_writev || call->number == SYS_pwritev2;
    part.arguments[1] = is_vectored ? (long)buffer : (long)buffer->iov_base;
    part.arguments[2] = is_vectored ? 1 : (long)buffer->iov_len;
    return part;
}

/* Goes on with a transfer that has moved so many bytes, and returns how many it has moved in the end. */
static long move_the_rest(const system_call *call, const ucontext_t *context, long moved)
{
    struct msghdr whole;
    struct iovec only;
    if (!find_buffers(call, &whole, &only))
        return moved;
    size_t end = 0;
    for (const struct iovec *each = whole.msg_iov; each < whole.msg_iov + whole.msg_iovlen; each++) {
        end += each->iov_len;
        if (end <= (size_t)moved)
            continue;
        size_t left = end - (size_t)moved;
        struct iovec rest = {(char *)each->iov_base + each->iov_len - left, left};
        system_call part = call_for(call, &rest);
        long result;
        if (!is_stream(call->arguments[0]) || !make_as_wait(&part, context, &result) || result <= 0)
            break;
        moved += result;
        if ((size_t)result < left)
            break;
    }
    return moved;
}

static __thread volatile unsigned signals_taken; /* lull's own */

/* Another of lull's signals may have been on its way. Its return makes the kernel forget the deadline, so the call
 * then starts afresh: a wait may end late, but not early. */
static long go_on_waiting(const system_call *call, const ucontext_t *context)
{
    const system_call restart = {.number = SYS_restart_syscall};
    const system_call *next = keeps_its_deadline(call) ? &restart : call;
    long result = -EINTR;
    for (unsigned handlers = wait_handlers_run;; next = call) {
        unsigned taken = signals_taken;
        if (!make_as_wait(next, context, &result) || result != -EINTR || taken == signals_taken ||
            handlers != wait_handlers_run)
            return result;
    }
}

void raw_wait_finish(ucontext_t *context)
{
    signals_taken++;
    const unsigned char *code = (const unsigned char *)COUNTER(context);
    system_call call = call_in(context);
    long result, moved = (long)RESULT(context);
    /* The page before may not be mapped. The one after is, if the instruction that begins here reaches it. */
    if (code[0] == instruction[0] && code[1] == instruction[1] && memcmp(code, instruction, sizeof instruction) == 0) {
        if (raw_wait_is_known(call.number) && make_as_wait(&call, context, &result)) {
            RESULT(context) = result;
            COUNTER(context) += sizeof instruction;
        }
        return;
    }
    if ((uintptr_t)code % PAGE < LONGEST_LOOK_BACK ||
        memcmp(code - sizeof instruction, instruction, sizeof instruction) != 0)
        return;
    call.number = number_of_ended_call(context, code);
    if (moved == -EINTR && raw_wait_is_known(call.number))
        RESULT(context) = go_on_waiting(&call, context);
    else if (moved > 0)
        RESULT(context) = move_the_rest(&call, context, moved);
}
