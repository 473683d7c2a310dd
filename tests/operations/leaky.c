/* A server for cmd_test.sh, with no code for lull-cmd. It reads orders, one a line, and answers each with its ID. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <lull.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct session {
    LULL_REF(void) notes;
    char name[48];
} session;
LULL_TYPE(session, notes);

enum { REQUESTS = 500000 };

/* The two make the same objects, in turn, and the compiler must not merge them. */
__attribute__((noinline)) static lull_handle *serve_search(void)
{
    session *fresh = LULL_NEW(session);
    fresh->name[0] = 's';
    lull_handle *held = lull_handle_new(fresh);
    lull_keep_alive(held);
    return held;
}

__attribute__((noinline)) static lull_handle *serve_login(void)
{
    session *fresh = LULL_NEW(session);
    fresh->name[0] = 'l';
    lull_handle *held = lull_handle_new(fresh);
    lull_keep_alive(held);
    return held;
}

static void serve(bool login_leaks)
{
    for (int i = 0; i < REQUESTS; i++) {
        lull_handle *search = serve_search(), *login = serve_login();
        lull_handle_free(login_leaks ? search : login);
    }
}

/* The parent only waits. */
static void go_on_in_child(void)
{
    pid_t child = fork();
    if (child)
        _exit(child < 0 || waitpid(child, NULL, 0) < 0);
}

static void die_of_any_new_thread(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}) !=
            0)
        abort();
}

static bool polls = true;

static void obey(const char *order)
{
    if (strncmp(order, "leak ", 5) == 0) {
        serve(strcmp(order, "leak login") == 0);
    } else if (strcmp(order, "fork") == 0) {
        go_on_in_child();
    } else if (strcmp(order, "read") == 0) {
        polls = false;
    } else if (strcmp(order, "unshare") == 0) {
        for (int i = 0; i < 100; i++) /* it does nothing, but fails unless there is one thread */
            if (poll(NULL, 0, 0) != 0 || (unshare(CLONE_THREAD) != 0 && errno == EINVAL))
                abort();
    } else if (strcmp(order, "seccomp") == 0) {
        die_of_any_new_thread();
    } else if (strcmp(order, "closefrom") == 0) {
        closefrom(3);
    } else if (strcmp(order, "shutdown") == 0) {
        lull_shutdown();
    } else if (strcmp(order, "drop") == 0) {
        if (setgid(65534) != 0 || setuid(65534) != 0)
            abort();
    } else if (strcmp(order, "init") == 0) {
        if (lull_init("-Xmx256m") != 0)
            abort();
    }
}

/* Unlike read, poll is never restarted after a signal's handler. */
static bool read_order(char *order, size_t size)
{
    if (polls && poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1) != 1)
        abort();
    ssize_t length = read(STDIN_FILENO, order, size);
    if (length > 0)
        order[length - 1] = '\0';
    return length > 0;
}

int main(void)
{
    char order[64] = "init";
    do {
        obey(order);
        dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    } while (read_order(order, sizeof order));
    return 0;
}
