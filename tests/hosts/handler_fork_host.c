/* A host that forks in signal handlers, wherever they happen to interrupt it. */
#include "workload.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_STATUS = 7 };

static atomic_int forks_left;
static volatile sig_atomic_t is_child;
static bool children_go_on;

static void fork_a_child(int number)
{
    int status;
    pid_t child = fork();
    if (child == 0 && children_go_on) {
        is_child = true;
        return;
    }
    if (child == 0 && forks_left % 8 == 0)
        execl("/bin/sh", "sh", "-c", "exit 7", NULL);
    if (child == 0)
        _exit(CHILD_STATUS);
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE(WIFEXITED(status) ? WEXITSTATUS(status) == CHILD_STATUS : children_go_on && WTERMSIG(status) == SIGABRT);
    if (number == SIGSEGV)
        _exit(0);
    if (--forks_left)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300 + forks_left}, NULL);
}

/* Does not call malloc, whose locks glibc's fork takes. */
static void *work(void *unused)
{
    while (forks_left && !is_child) {
        REQUIRE(necklace_intact(necklace_new()));
        for (int i = 0; i < 100; i++)
            lull_buffer_free(lull_buffer_new(100));
    }
    return unused;
}

int main(int count, char **words)
{
    static char alternate[1 << 18];
    REQUIRE(count == 2 && lull_init(HEAP_OPTIONS " -Xlog:gc*:/dev/null") == 0);
    children_go_on = strcmp(words[1], "go_on") == 0;
    forks_left = children_go_on ? 20 : 200;
    struct sigaction action = {.sa_handler = fork_a_child, .sa_flags = SA_RESTART};
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_t other;
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    REQUIRE(children_go_on || lull_thread_create(&other, NULL, work, NULL) == 0);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    if (strcmp(words[1], "crash") == 0) {
        action.sa_flags = SA_ONSTACK;
        sigaction(SIGSEGV, &action, NULL);
        raise(SIGSEGV);
    }
    sigaction(SIGALRM, &action, NULL);
    raise(SIGALRM);
    work(NULL);
    if (is_child) {
        make_and_check(NULL);
        _exit(CHILD_STATUS);
    }
    return children_go_on ? 0 : lull_thread_join(other, NULL);
}
