/* A server for cmd_test.sh, with no code for lull-cmd. It reads orders, one a line, and answers each with its ID. */
#include <lull.h>
#include <string.h>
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

static void obey(const char *order)
{
    if (strncmp(order, "leak ", 5) == 0) {
        serve(strcmp(order, "leak login") == 0);
    } else if (strcmp(order, "fork") == 0) {
        go_on_in_child();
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
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1) != 1)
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
