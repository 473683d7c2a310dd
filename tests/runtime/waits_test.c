/* Plain libc calls and system calls, which nobody has declared. */
#include "heap/types.h"
#include "safepoint/mutator.h"
#include "tests/harness/product.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { PAUSES = 10, BLOCK = 1 << 20 };

static int pair[2];
static atomic_int waiter, released;
static char block[BLOCK];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t event = PTHREAD_COND_INITIALIZER;
static sem_t posted;

static void start(int collector)
{
    start_heap(collector, SMALL_HEAP);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1000}, sizeof(struct timeval));
    sem_init(&posted, 0, 0);
    for (size_t i = 0; i < BLOCK; i++)
        block[i] = (char)(1 + i % 127);
}

static void about_to_wait(void)
{
    waiter = gettid();
}

/* Each of these ends when `release` runs, and says whether it got what it would without lull. */
static bool in_poll(void)
{
    return poll(&(struct pollfd){pair[0], POLLIN, 0}, 1, 1000000) == 1;
}

static bool in_select(void)
{
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(pair[0], &readable);
    return select(pair[0] + 1, &readable, NULL, NULL, NULL) == 1;
}

static bool in_recv(void)
{
    return recv(pair[0], block, 4, MSG_WAITALL) == 4;
}

static bool in_fortified_read(void)
{
    ssize_t checked_read(int, void *, size_t, size_t) __asm__("__read_chk");
    return checked_read(pair[0], block, 4, BLOCK) == 4;
}

static bool in_write(void)
{
    return write(pair[0], block, BLOCK) == BLOCK;
}

static bool in_fgets(void)
{
    FILE *stream = fdopen(pair[0], "r");
    bool good = fgets(block, 10, stream) && strcmp(block, "1 2\n") == 0;
    return fclose(stream) == 0 && good;
}

static bool in_mutex(void)
{
    return pthread_mutex_lock(&lock) == 0;
}

static bool in_condition(void)
{
    static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&own);
    return pthread_cond_wait(&event, &own) == 0;
}

static bool in_semaphore(void)
{
    return sem_timedwait(&posted, &(struct timespec){.tv_sec = time(NULL) + 1000}) == 0;
}

static bool in_syscall(void)
{
    return syscall(SYS_ppoll, &(struct pollfd){pair[0], POLLIN, 0}, 1, NULL, NULL, 0) == 1;
}

/* The rest wait in system calls that lull does not see begin. */
static bool in_fprintf(void)
{
    FILE *stream = fdopen(pair[0], "w");
    bool good = fprintf(stream, "%.*s", BLOCK, block) == BLOCK;
    return fclose(stream) == 0 && good;
}

static bool in_libcs_own_read(void)
{
    ssize_t own_read(int, void *, size_t) __asm__("__read");
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0}, sizeof(struct timeval));
    return own_read(pair[0], block, 4) == 4;
}

#ifdef __x86_64__
static bool in_libcs_own_poll(void)
{
    int own_poll(struct pollfd *, nfds_t, int) __asm__("__poll");
    return own_poll(&(struct pollfd){pair[0], POLLIN, 0}, 1, 1000000) == 1;
}

static bool in_libcs_own_write(void)
{
    ssize_t own_write(int, const void *, size_t) __asm__("__write");
    return own_write(pair[0], block, BLOCK) == BLOCK;
}

static long libcs_own(const char *name, const void *buffers, long last)
{
    long (*call)(int, const void *, long) = dlsym(dlopen("libc.so.6", RTLD_LAZY), name);
    return call(pair[0], buffers, last);
}

static struct iovec pieces[] = {{block, 3}, {block + 3, BLOCK / 2}, {block, 0}, {block + 3 + BLOCK / 2, BLOCK / 2 - 3}};

static bool in_libcs_own_writev(void)
{
    return libcs_own("writev", pieces, LENGTH_OF(pieces)) == BLOCK;
}

static bool in_libcs_own_sendmsg(void)
{
    return libcs_own("sendmsg", &(struct msghdr){.msg_iov = pieces, .msg_iovlen = LENGTH_OF(pieces)}, 0) == BLOCK;
}

static bool in_libcs_own_recvmsg(void)
{
    struct iovec halves[] = {{block, 3}, {block + 3, 3}};
    return write(pair[1], "0 ", 2) == 2 &&
           libcs_own("recvmsg", &(struct msghdr){.msg_iov = halves, .msg_iovlen = 2}, MSG_WAITALL) == 6 &&
           memcmp(block, "0 1 2\n", 6) == 0;
}

static bool in_fscanf(void)
{
    FILE *stream = fdopen(pair[0], "r");
    bool good = fscanf(stream, "%1s", block) == 1 && block[0] == '1';
    return fclose(stream) == 0 && good;
}
#endif

static const struct {
    bool (*wait)(void);
    bool writes;
} waits[] = {
    {in_poll, false},
    {in_select, false},
    {in_recv, false},
    {in_fortified_read, false},
    {in_write, true},
    {in_fgets, false},
    {in_mutex, false},
    {in_condition, false},
    {in_semaphore, false},
    {in_syscall, false},
    {in_fprintf, true},
    {in_libcs_own_read, false},
#ifdef __x86_64__
    {in_libcs_own_poll, false},
    {in_libcs_own_write, true},
    {in_fscanf, false},
    {in_libcs_own_writev, true},
    {in_libcs_own_sendmsg, true},
    {in_libcs_own_recvmsg, false},
#endif
};

enum { SEEN_WAITS = 10, WAITS = sizeof waits / sizeof *waits };

static void release(bool drains)
{
    static char sink[BLOCK];
    released = 1;
    if (drains)
        ck_assert(recv(pair[1], sink, BLOCK, MSG_WAITALL) == BLOCK && memcmp(sink, block, BLOCK) == 0);
    else
        ck_assert_int_eq(write(pair[1], "1 2\n", 4), 4);
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&event);
    sem_post(&posted);
}

static void *wait_with_a_list(void *index)
{
    cell *list = list_new(100);
    about_to_wait();
    return waits[(uintptr_t)index].wait() && released && list_intact(list, 100) ? &waiter : NULL;
}

static void expect_signals(int index, uint64_t most)
{
    start(G1);
    pthread_mutex_lock(&lock);
    pthread_t thread = spawn(wait_with_a_list, (void *)(uintptr_t)index);
    await_asleep(&waiter);
    empty_eden(PAUSES);
    ck_assert_uint_le(lull_stats_get().signalled_stops, most);
    release(waits[index].writes);
    ck_assert_ptr_nonnull(join(thread));
}

REGISTERED_TEST(a_libc_wait_is_whole_and_takes_no_signal, 0, SEEN_WAITS, true)
{
    expect_signals(_i, 0);
}

/* The first signal may come before the thread is back in the kernel, but it is then safe until the call ends. */
REGISTERED_TEST(a_raw_wait_is_whole_and_takes_one_signal, SEEN_WAITS, WAITS, true)
{
    expect_signals(_i, 1);
}

static mutator *_Atomic inside_lull;
static _Atomic uint32_t may_go_on;

static void *wait_inside_lull(void *for_a_lock)
{
    static const lull_field_ no_fields[1];
    static lull_type_ late = {.name = "late", .size = sizeof(long), .alignment = sizeof(long), .fields = no_fields};
    cell *list = list_new(100);
    inside_lull = mutator_current();
    about_to_wait();
    if (for_a_lock)
        types_register(&late);
    while (!may_go_on)
        os_wait(&may_go_on, 0, OS_FOREVER);
    return list_intact(list, 100) ? &waiter : NULL;
}

REGISTERED_TEST(lulls_own_waits_leave_the_thread_running, 0, 2, true) /* INV-OWN-WAITS */
{
    start(G1);
    lull_keep_alive(list_new(1));
    types_lock_for_fork();
    pthread_t thread = spawn(wait_inside_lull, _i ? &waiter : NULL);
    await_asleep(&waiter);
    ck_assert(!mutator_is_safe(inside_lull));
    types_unlock_after_fork();
    empty_eden(PAUSES);
    may_go_on = 1;
    os_wake(&may_go_on, 1);
    ck_assert_ptr_nonnull(join(thread));
}

static struct iovec *vector;

__attribute__((noinline)) static void fill_vector(void)
{
    vector = calloc(2, sizeof *vector);
    for (int i = 0; i < 2; i++)
        vector[i] = (struct iovec){stamped_new(1000, 7), 2};
}

static void *read_into_objects(void *by_message)
{
    fill_vector();
    scrub_stack();
    about_to_wait();
    ssize_t count = by_message ? recvmsg(pair[0], &(struct msghdr){.msg_iov = vector, .msg_iovlen = 2}, 0)
                               : readv(pair[0], vector, 2);
    const char *first = vector[0].iov_base, *second = vector[1].iov_base, *model = stamped_new(1000, 7);
    return count == 4 && !memcmp(first, "1 ", 2) && !memcmp(second, "2\n", 2) && !memcmp(first + 2, model + 2, 998) &&
                   !memcmp(second + 2, model + 2, 998)
               ? &waiter
               : NULL;
}

REGISTERED_TEST(buffers_in_a_vector_stay_in_place, 0, 2, false)
{
    start(G1);
    pthread_t thread = spawn(read_into_objects, _i ? &waiter : NULL);
    await_asleep(&waiter);
    shake_heap();
    release(false);
    ck_assert_ptr_nonnull(join(thread));
}

static sigjmp_buf escape;
static atomic_int handled;
static bool jumps;

static void use_objects(int number)
{
    (void)number;
    cell *list = list_new(100);
    handled = 1;
    about_to_wait();
    bool good = in_semaphore() && list_intact(list, 100);
    lull_collect();
    handled = good && list_intact(list, 100) ? 2 : 3;
    if (jumps)
        siglongjmp(escape, 1);
}

static void *wait_under_a_handler(void *on_alternate_stack)
{
    static char stack[256 * KIB];
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &before);
    int flags = SA_RESTART | (on_alternate_stack ? SA_ONSTACK : 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_objects, .sa_flags = flags}, NULL);
    cell *volatile list = list_new(100);
    if (!sigsetjmp(escape, 1)) {
        about_to_wait();
        if (pause() != -1 || errno != EINTR)
            return NULL;
    }
    sigaltstack(&before, NULL);
    shake_heap();
    return list_intact(list, 100) ? &waiter : NULL;
}

REGISTERED_TEST(a_handler_in_a_wait_may_allocate_wait_and_jump_out, 0, 4, true)
{
    start(G1);
    jumps = _i & 1;
    pthread_t thread = spawn(wait_under_a_handler, _i & 2 ? &waiter : NULL);
    await_asleep(&waiter);
    waiter = 0;
    pthread_kill(thread, SIGUSR1);
    await_asleep(&waiter);
    shake_heap();
    sem_post(&posted);
    ck_assert_ptr_nonnull(join(thread));
    ck_assert_int_eq(handled, 2);
}

static void jump(void)
{
    siglongjmp(escape, 1);
}

static void jump_from_a_callback(void)
{
    LULL_MANAGED(jump);
}

REGISTERED_TEST(longjmp_leaves_a_blocking_call, 0, 2, false)
{
    start(G1);
    if (!sigsetjmp(escape, 0))
        LULL_BLOCKING(_i ? jump_from_a_callback : jump);
    cell *list = list_new(100);
    shake_heap();
    ck_assert(list_intact(list, 100));
    lull_thread_detach();
    ck_assert_uint_eq(lull_stats_get().threads, 0);
}

static void allocate_in_cleanup(void *good)
{
    cell *list = list_new(100);
    shake_heap();
    *(bool *)good = list_intact(list, 100);
}

static void *wait_to_be_cancelled(void *good)
{
    pthread_cleanup_push(allocate_in_cleanup, good);
    about_to_wait();
    (*(bool *)good ? in_libcs_own_read : in_poll)();
    pthread_cleanup_pop(0);
    return NULL;
}

REGISTERED_TEST(cancellation_ends_a_wait, 0, 2, true)
{
    start(G1);
    bool good = _i;
    pthread_t thread = spawn(wait_to_be_cancelled, &good);
    await_asleep(&waiter);
    empty_eden(2);
    good = false;
    pthread_cancel(thread);
    ck_assert_ptr_eq(join(thread), PTHREAD_CANCELED);
    ck_assert(good);
}

static ssize_t write_by_collecting(void *unused, const char *bytes, size_t count)
{
    (void)unused, (void)bytes;
    cell *list = list_new(100);
    shake_heap();
    return list_intact(list, 100) ? (ssize_t)count : 0;
}

TEST_UNDER(a_streams_callback_may_use_objects, G1, G1)
{
    start(_i);
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_by_collecting});
    ck_assert_uint_eq(fwrite(block, 1, BLOCK, stream), BLOCK);
    ck_assert_int_eq(fclose(stream), 0);
}

static void *check_and_replace(void *list)
{
    await_count(&released, 1);
    about_to_wait();
    return list_intact(list, 100) ? list_new(50) : NULL;
}

__attribute__((noinline)) static pthread_t create_with_a_list(void)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, check_and_replace, list_new(100)), 0);
    return thread;
}

TEST_UNDER(pthread_create_and_pthread_join_keep_their_objects, G1, CMS)
{
    start(_i);
    pthread_t thread = create_with_a_list();
    scrub_stack();
    shake_heap();
    released = 1;
    await_count(&waiter, 1);
    while (tgkill(getpid(), waiter, 0) == 0)
        nap();
    shake_heap();
    void *result;
    ck_assert_int_eq(pthread_join(thread, &result), 0);
    ck_assert(list_intact(result, 50));
}

static void *borrow(void *counts)
{
    ((size_t *)counts)[0] = LULL_MANAGED(list_new, 10) ? lull_stats_get().threads : 0;
    return NULL;
}

TEST_UNDER(a_managed_call_gives_a_borrowed_thread_back, G1, G1)
{
    start(_i);
    size_t threads;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, borrow, &threads), 0);
    pthread_join(thread, NULL);
    ck_assert_uint_eq(threads, 1);
}

Suite *test_suite(void)
{
    return registered_suite("waits");
}
