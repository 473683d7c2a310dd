/* Threads that hold objects and never call lull. */
#include "runtime/core/adoption.h"
#include "tests/harness/product.h"

#include <aio.h>
#include <netdb.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <threads.h>

enum { HOLDERS = 4, LENGTH = 100 };

typedef struct holder {
    pthread_t thread;
    atomic_int id, has_list;
    _Atomic uintptr_t hidden;
    void *thread_pointer;
    bool is_intact;
} holder;

static holder holders[HOLDERS];
static atomic_int released;
static int pair[2];
static pthread_key_t key;

/* Reads the cells as plain memory would be. */
static void hold(holder *self)
{
    self->thread_pointer = __builtin_thread_pointer();
    self->id = gettid();
    while (!self->hidden)
        usleep(100);
    cell *volatile list = UNHIDE(self->hidden);
    self->has_list = 1;
    while (!released)
        usleep(100);
    self->is_intact = list_intact(list, LENGTH);
}

static void hold_in_destructor(void *self)
{
    hold(self);
}

static void *run(void *self)
{
    sigset_t all;
    sigfillset(&all);
    switch ((holder *)self - holders) {
    case 0:
        pthread_sigmask(SIG_SETMASK, &all, NULL);
        break;
    case 1:
        ((holder *)self)->id = gettid();
        if (poll(&(struct pollfd){pair[0], POLLIN, 0}, 1, 1000000) != 1)
            abort();
        break;
    case 2:
        pthread_setspecific(key, self);
        return NULL;
    default:
        break;
    }
    hold(self);
    return NULL;
}

static int run_c11(void *self)
{
    run(self);
    return -7;
}

static void start_holders(void)
{
    pthread_key_create(&key, hold_in_destructor);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    for (int i = 0; i < HOLDERS - 1; i++)
        ck_assert_int_eq(pthread_create(&holders[i].thread, NULL, run, &holders[i]), 0);
    ck_assert_int_eq(thrd_create(&holders[HOLDERS - 1].thread, run_c11, &holders[HOLDERS - 1]), thrd_success);
    for (int i = 0; i < HOLDERS; i++)
        await_asleep(&holders[i].id);
}

__attribute__((noinline)) static void hand_over(holder *to)
{
    cell *list = list_new(LENGTH);
    to->hidden = hide(list);
    await_count(&to->has_list, 1);
    lull_keep_alive(list);
}

static void check_holders(void)
{
    empty_eden(2);
    ck_assert_int_eq(write(pair[1], "x", 1), 1);
    for (int i = 0; i < HOLDERS; i++)
        hand_over(&holders[i]);
    scrub_stack();
    shake_heap();
    int known = 0, result;
    FOR_EACH_MUTATOR (thread, &runtime_collector()->world.threads)
        for (int i = 0; i < HOLDERS; i++)
            known += thread->id == holders[i].id && thread->thread_pointer == holders[i].thread_pointer;
    ck_assert_int_eq(known, HOLDERS);
    ck_assert_uint_eq(lull_stats_get().threads, HOLDERS + 1);
    released = 1;
    for (int i = 0; i < HOLDERS - 1; i++)
        pthread_join(holders[i].thread, NULL);
    thrd_join(holders[HOLDERS - 1].thread, &result);
    ck_assert_int_eq(result, -7);
    for (int i = 0; i < HOLDERS; i++)
        ck_assert(holders[i].is_intact);
}

REGISTERED_TEST(threads_from_before_lull_are_adopted, G1, CMS + 1, true)
{
    start_holders();
    start_heap(_i, SMALL_HEAP);
    ck_assert_msg(runtime_adopt_all_threads() && runtime_adopt_all_threads(), "%s", lull_last_error());
    check_holders();
}

TEST_UNDER(later_threads_are_attached_for_life, G1, CMS)
{
    start_heap(_i, SMALL_HEAP);
    ck_assert(runtime_adopt_all_threads());
    lull_thread_detach();
    start_holders();
    check_holders();
    ck_assert_uint_eq(lull_stats_get().threads, 1);
}

static void *start_and_hand_over(void *first)
{
    start_heap(G1, SMALL_HEAP);
    ck_assert(runtime_adopt_all_threads());
    hand_over(first);
    scrub_stack();
    shake_heap();
    released = 1;
    return NULL;
}

REGISTERED_TEST(the_first_thread_is_adopted, 0, 1, true)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, start_and_hand_over, holders), 0);
    hold(holders);
    pthread_join(thread, NULL);
    ck_assert(holders->is_intact);
}

TEST_UNDER(threads_after_fork, G1, G1)
{
    start_heap(_i, SMALL_HEAP);
    ck_assert(runtime_adopt_all_threads());
    pid_t child = fork();
    if (!child) {
        start_holders();
        check_holders();
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

/* libc starts these threads by itself. A timer's blocks every signal, and so do the helpers that start them. */
static void on_notice(union sigval value)
{
    hold(value.sival_ptr);
    ((holder *)value.sival_ptr)->id = 0;
}

static struct sigevent notice_for(int number)
{
    return (struct sigevent){
        .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_notice, .sigev_value.sival_ptr = &holders[number]};
}

static timer_t start_timer(struct sigevent notice, long first, long interval)
{
    timer_t timer;
    ck_assert_int_eq(timer_create(CLOCK_MONOTONIC, &notice, &timer), 0);
    ck_assert_int_eq(timer_settime(timer, 0, &(struct itimerspec){{0, interval}, {0, first}}, NULL), 0);
    return timer;
}

static void release_notified(int count)
{
    released = 1;
    for (int i = 0; i < count; i++) {
        while (holders[i].id)
            usleep(100);
        ck_assert_msg(holders[i].is_intact, "holder %d has lost its list", i);
    }
}

REGISTERED_TEST(threads_that_libc_starts_are_adopted, G1, CMS + 1, true)
{
    static char byte;
    static struct aiocb request;
    static struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_family = AF_INET};
    static struct gaicb question = {.ar_name = "127.0.0.1", .ar_request = &hints};
    start_heap(_i, SMALL_HEAP);
    ck_assert(runtime_adopt_all_threads());
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    request = (struct aiocb){.aio_fildes = pair[0], .aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent = notice_for(0)};
    ck_assert_int_eq(aio_read(&request), 0);
    shake_heap(); /* with libc's helper in its read, which must go on */
    ck_assert_int_eq(write(pair[1], "x", 1), 1);
    start_timer(notice_for(1), 1, 0);
    struct sigevent notice = notice_for(2);
    ck_assert_int_eq(getaddrinfo_a(GAI_NOWAIT, (struct gaicb *[]){&question}, 1, &notice), 0);
    for (int i = 0; i < 3; i++)
        hand_over(&holders[i]);
    scrub_stack();
    shake_heap();
    release_notified(3);
    ck_assert_int_eq(aio_return(&request), 1);
    ck_assert_int_eq(gai_error(&question), 0);
    ck_assert_int_eq(setgid(getgid()), 0); /* glibc has its signal back */
}

/* Each tick takes the only pointer for a while, on a thread of its own. */
static cell *_Atomic baton;
static atomic_int ticks, broken;

static void on_tick(UNUSED union sigval unused)
{
    cell *list = atomic_exchange(&baton, NULL);
    if (!list)
        return;
    usleep(300);
    broken += !list_intact(list, LENGTH);
    baton = list;
    ticks++;
}

__attribute__((noinline)) static void make_baton(void)
{
    ck_assert_ptr_nonnull(lull_malloc(1));
    baton = list_new(LENGTH);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* That forgets those which have ended. */
static void attach_another_thread(void)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, do_nothing, NULL), 0);
    pthread_join(thread, NULL);
}

REGISTERED_TEST(threads_that_come_and_go_unseen, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    make_baton();
    scrub_stack();
    timer_t timer = start_timer((struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_tick}, 1,
                                500 * MICROSECOND);
    for (int pauses = 0; pauses < 200 || ticks < 200; pauses++)
        empty_eden(1);
    timer_delete(timer);
    ck_assert_int_eq(broken, 0);
    while (lull_stats_get().threads > 2) /* this one and libc's helper, and any that have ended unseen */
        empty_eden(1), attach_another_thread();
}

static void *restore_limit(void *limit)
{
    uint64_t pauses = lull_stats_get().pauses;
    ticks++;
    while (!lull_stats_get().stalls)
        usleep(1000);
    ck_assert_uint_eq(lull_stats_get().pauses, pauses);
    setrlimit(RLIMIT_NOFILE, limit);
    return NULL;
}

REGISTERED_TEST(no_pause_goes_ahead_without_a_thread, G1, G1 + 1, true)
{
    pthread_t thread;
    struct rlimit limit;
    start_heap(_i, SMALL_HEAP);
    ck_assert(runtime_adopt_all_threads());
    start_timer(notice_for(0), 1, 0);
    hand_over(holders);
    scrub_stack();
    getrlimit(RLIMIT_NOFILE, &limit);
    ck_assert_int_eq(pthread_create(&thread, NULL, restore_limit, &limit), 0);
    await_count(&ticks, 1);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    lull_collect();
    pthread_join(thread, NULL);
    shake_heap();
    release_notified(1);
}

Suite *test_suite(void)
{
    return registered_suite("adoption");
}
