/* The libc calls that wait and run no callback. */
#include "runtime/core/command_thread.h"
#include "runtime/libc/exports.h"

#include <limits.h>
#include <sys/socket.h>
#include <threads.h>

/* The calls in which a server idles. A child that is only setting itself up reads, writes, locks and awaits children.
 */
static bool is_idling(libc_call *call)
{
    static const libc_name idlers[] = {LIBC_accept,
                                       LIBC_accept4,
                                       LIBC_clock_nanosleep,
                                       LIBC_epoll_pwait,
                                       LIBC_epoll_pwait2,
                                       LIBC_epoll_wait,
                                       LIBC_nanosleep,
                                       LIBC_pause,
                                       LIBC_poll,
                                       LIBC___poll_chk,
                                       LIBC_ppoll,
                                       LIBC___ppoll_chk,
                                       LIBC_pselect,
                                       LIBC_pthread_cond_clockwait,
                                       LIBC_pthread_cond_timedwait,
                                       LIBC_pthread_cond_wait,
                                       LIBC_pthread_join,
                                       LIBC_select,
                                       LIBC_sigsuspend,
                                       LIBC_sigtimedwait,
                                       LIBC_sigwait,
                                       LIBC_sigwaitinfo,
                                       LIBC_sleep,
                                       LIBC_usleep};
    bool found = false;
    for (size_t i = 0; i < sizeof idlers / sizeof *idlers; i++)
        found |= call == __atomic_load_n(&libc_originals[idlers[i]], __ATOMIC_RELAXED); /* as in LIBC_WORDS */
    return found;
}

UNSANITIZED __attribute__((noinline)) word libc_wait(WORDS, libc_call *call)
{
    UNUSED volatile word first = a, second = b, third = c, fourth = d, fifth = e, sixth = f; /* an array is slower */
    if (command_thread_is_lacking() && is_idling(call))
        command_thread_revive(mutator_current());
    WAIT_FROM_HERE(NULL);
    return call(a, b, c, d, e, f);
}

#define WAIT(name, count)                                 \
    EXPORTED(word, name, WORDS)                           \
    {                                                     \
        return libc_wait(FIRST(count), LIBC_WORDS(name)); \
    }
#define EXPORT(name)
#define ORIGINAL(name)
#define RENAMED(name)
#include "runtime/libc/calls.h"

#define LOCK(name, attempt, busy)                                                                   \
    EXPORTED(int, name, word lock)                                                                  \
    {                                                                                               \
        if (!mutator_current())                                                                     \
            return (int)LIBC_WORDS(name)(lock);                                                     \
        int outcome = (int)LIBC_WORDS(attempt)(lock);                                               \
        return outcome == (busy) ? (int)libc_wait(lock, 0, 0, 0, 0, 0, LIBC_WORDS(name)) : outcome; \
    }

LOCK(pthread_mutex_lock, pthread_mutex_trylock, EBUSY)
LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, EBUSY)
LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, EBUSY)
LOCK(mtx_lock, mtx_trylock, thrd_busy)

/* A list of buffers may lie where no scan looks, so the pointers to objects in it are copied to the stack. */
typedef struct pointer_list {
    volatile word *words;
    size_t count, room;
} pointer_list;

static void note(pointer_list *list, const void *pointer)
{
    if (word_may_be_root(runtime_collector(), (word)pointer) && list->count++ < list->room)
        list->words[list->count - 1] = (word)pointer;
}

static void note_vector(pointer_list *list, word vector, word count)
{
    for (unsigned i = 0; vector && (unsigned)count <= IOV_MAX && i < (unsigned)count; i++)
        note(list, ((const struct iovec *)vector)[i].iov_base);
}

static void note_message(pointer_list *list, word address, UNUSED word unused)
{
    const struct msghdr *message = (const struct msghdr *)address;
    if (!message)
        return;
    note(list, message->msg_name);
    note(list, message->msg_control);
    note(list, message->msg_iov);
    note_vector(list, (word)message->msg_iov, message->msg_iovlen);
}

static void note_messages(pointer_list *list, word messages, word count)
{
    for (unsigned i = 0; messages && i < MIN((unsigned)count, IOV_MAX); i++)
        note_message(list, (word) & ((const struct mmsghdr *)messages)[i].msg_hdr, 0);
}

UNSANITIZED static word wait_with_list(WORDS, libc_call *call, void (*note_all)(pointer_list *, word, word))
{
    pointer_list found = {0};
    if (mutator_current())
        note_all(&found, b, c);
    volatile word kept[found.count + 1];
    kept[found.count] = 0;
    if (found.count)
        note_all(&(pointer_list){.words = kept, .room = found.count}, b, c);
    word result = libc_wait(a, b, c, d, e, f, call);
    (void)kept[0];
    return result;
}

#define WITH_LIST(name, count, note_all)                                 \
    EXPORTED(word, name, WORDS)                                          \
    {                                                                    \
        return wait_with_list(FIRST(count), LIBC_WORDS(name), note_all); \
    }

WITH_LIST(readv, 3, note_vector)
WITH_LIST(writev, 3, note_vector)
WITH_LIST(preadv, 4, note_vector)
WITH_LIST(preadv64, 4, note_vector)
WITH_LIST(pwritev, 4, note_vector)
WITH_LIST(pwritev64, 4, note_vector)
WITH_LIST(preadv2, 5, note_vector)
WITH_LIST(preadv64v2, 5, note_vector)
WITH_LIST(pwritev2, 5, note_vector)
WITH_LIST(pwritev64v2, 5, note_vector)
WITH_LIST(vmsplice, 4, note_vector)
WITH_LIST(recvmsg, 3, note_message)
WITH_LIST(sendmsg, 3, note_message)
WITH_LIST(recvmmsg, 5, note_messages)
WITH_LIST(sendmmsg, 4, note_messages)

EXPORTED(word, __recvfrom_chk, WORDS, word g)
{
    UNUSED volatile word kept[] = {b, f, g};
    WAIT_FROM_HERE(NULL);
    return LIBC_WORDS(__recvfrom_chk)(a, b, c, d, e, f, g);
}
