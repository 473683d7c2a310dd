/* The libc calls that wait and run no callback. */
#include "runtime/libc/exports.h"

#include <limits.h>
#include <sys/socket.h>
#include <threads.h>

UNSANITIZED __attribute__((noinline)) word libc_wait(WORDS, libc_call *call)
{
    return libc_wait_here(a, b, c, d, e, f, call);
}

#define WAIT(name, count)                                      \
    EXPORTED(word, name, WORDS)                                \
    {                                                          \
        return libc_wait_here(FIRST(count), LIBC_WORDS(name)); \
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

HOT void note(pointer_list *list, const void *pointer)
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

UNSANITIZED HOT word wait_with_list(WORDS, libc_call *call, void (*note_all)(pointer_list *, word, word))
{
    pointer_list found = {0};
    if (mutator_current())
        note_all(&found, b, c);
    volatile word kept[found.count + 1];
    kept[found.count] = 0;
    if (found.count)
        note_all(&(pointer_list){.words = kept, .room = found.count}, b, c);
    word result = libc_wait_here(a, b, c, d, e, f, call);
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
