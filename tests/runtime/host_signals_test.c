/* Whatever the program does with signals, a stop gets through and the program does not see it. */
#include "tests/harness/product.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define STOP_SIGNAL (SIGRTMIN + 6)

static atomic_int ready, released, received;

static void count(int number)
{
    (void)number;
    received++;
}

static void spin(int number)
{
    (void)number;
    for (ready = 1; !released;) {
    }
}

static void *spin_with_a_list(void *way)
{
    cell *list = list_new(100);
    sigset_t all, seen;
    sigfillset(&all);
    if ((uintptr_t)way == 1) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = spin, .sa_mask = all}, NULL);
        (void)raise(SIGUSR1);
    }
    ((uintptr_t)way == 2 ? sigprocmask : pthread_sigmask)(SIG_BLOCK, &all, NULL);
    int descriptor = signalfd(-1, &all, SFD_NONBLOCK);
    spin(0);
    pthread_sigmask(SIG_BLOCK, NULL, &seen);
    struct signalfd_siginfo got;
    bool is_quiet = read(descriptor, &got, sizeof got) < 0 && sigtimedwait(&all, NULL, &(struct timespec){0}) < 0;
    return is_quiet && sigismember(&seen, STOP_SIGNAL) && list_intact(list, 100) ? &ready : NULL;
}

static void expect_a_stop(uintptr_t way)
{
    pthread_t thread = spawn(spin_with_a_list, (void *)way);
    await_count(&ready, 1);
    shake_heap();
    ck_assert_uint_ge(lull_stats_get().signalled_stops, 1);
    released = 1;
    ck_assert_ptr_nonnull(join(thread));
    ck_assert_int_eq(received, 0);
}

REGISTERED_TEST(no_mask_keeps_a_stop_out, 0, 3, true)
{
    start_heap(G1, SMALL_HEAP);
    expect_a_stop((uintptr_t)_i);
}

REGISTERED_TEST(no_handler_or_default_replaces_lulls, 0, 3, true)
{
    void (*const handler)(int) = _i == 0 ? SIG_DFL : _i == 1 ? SIG_IGN : count;
    start_heap(G1, SMALL_HEAP);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        ck_assert(signal(number, handler) == SIG_DFL && signal(number, handler) == handler);
    expect_a_stop(0);
}

REGISTERED_TEST(the_program_gets_its_own_signals_of_that_number, 0, 1, true)
{
    (void)signal(STOP_SIGNAL, count);
    start_heap(G1, SMALL_HEAP);
    expect_a_stop(0);
    ck_assert_int_eq(raise(STOP_SIGNAL), 0);
    ck_assert_int_eq(sigqueue(getpid(), STOP_SIGNAL, (union sigval){0}), 0);
    await_count(&received, 2);
    stop_heap();
    ck_assert(signal(STOP_SIGNAL, SIG_DFL) == count);
}

REGISTERED_TEST(a_stop_needs_no_room_in_the_queue, 0, 1, true)
{
    start_heap(G1, SMALL_HEAP);
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_SIGPENDING, &usual), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, usual.rlim_max}), 0);
    expect_a_stop(0);
    /* If Check cannot create a timer, it times the test's end on another clock than its start, and may abort. */
    ck_assert_int_eq(setrlimit(RLIMIT_SIGPENDING, &usual), 0);
}

REGISTERED_TEST(an_action_reads_back_as_it_was_set, 0, 1, true)
{
    start_heap(G1, SMALL_HEAP);
    struct sigaction given = {.sa_handler = count, .sa_flags = SA_NODEFER}, found;
    sigfillset(&given.sa_mask);
    sigaction(SIGUSR2, &given, NULL);
    sigaction(SIGUSR2, NULL, &found);
    ck_assert(found.sa_handler == count && sigismember(&found.sa_mask, STOP_SIGNAL));
    ck_assert_int_eq(found.sa_flags & (SA_NODEFER | SA_SIGINFO), SA_NODEFER);
}

TEST_UNDER(syscall_refuses_a_bad_address_as_the_kernel_does, G1, G1)
{
    start_heap(_i, SMALL_HEAP);
    void *bad = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t none = 0;
    ck_assert(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, sizeof none) == -1 && errno == EFAULT);
    ck_assert(syscall(SYS_rt_sigprocmask, -1, &none, NULL, sizeof none) == -1 && errno == EINVAL);
    ck_assert(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &none, bad, sizeof none) == -1 && errno == EFAULT);
    errno = 0;
    ck_assert(syscall(SYS_rt_sigaction, STOP_SIGNAL, bad, NULL, sizeof none) == -1 && errno == EFAULT);
    errno = 0;
    ck_assert(syscall(SYS_rt_sigaction, STOP_SIGNAL, NULL, bad, sizeof none) == -1 && errno == EFAULT);
}

static void *collect_for_ever(void *unused)
{
    for (ready = 1;; ready++)
        lull_collect();
    return unused;
}

REGISTERED_TEST(threads_after_fork, 0, 1, true) /* exec is not killed by a stop */
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (!child) {
            start_heap(SERIAL, SMALL_HEAP UNVERIFIED);
            spawn(collect_for_ever, NULL);
            await_count(&ready, 2);
            execlp("true", "true", (char *)NULL);
            _exit(2);
        }
        int status;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert_int_eq(status, 0);
    }
}

Suite *test_suite(void)
{
    return registered_suite("host_signals");
}
