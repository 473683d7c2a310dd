#include "client.h"

#include "runtime/core/command_protocol.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The signal does not queue, so it is sent again in case another client's was pending. */
enum { MILLISECONDS_PER_CALL = 100, CALLS_PER_SECOND = 10, SECONDS_OF_CALLING = 30, CALLS_TO_A_STOPPED_PROCESS = 10 };

static target find(pid_t process)
{
    target found;
    if (target_find(&found, process))
        return found;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d", (int)process);
    if (access(path, F_OK) != 0)
        errx(1, "there is no process %d: lull-cmd without arguments lists those that use lull", (int)process);
    errx(1,
         "process %d takes no commands: it does not use lull, has -XX:+DisableAttachMechanism, "
         "or is the child of a fork that has neither used lull nor waited yet",
         (int)process);
}

/* Returns the namespace if it is not this program's, or else -1: also if the process does not show it. */
static int open_other_namespace(const target *server, const char *kind)
{
    char path[80];
    struct stat theirs, ours;
    (void)snprintf(path, sizeof path, "/proc/self/ns/%s", kind);
    bool is_known = stat(path, &ours) == 0;
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/ns/%s", (int)server->process, (int)server->thread, kind);
    return is_known && stat(path, &theirs) == 0 && theirs.st_ino != ours.st_ino ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

void client_prepare(pid_t process)
{
    target server = find(process);
    int network = open_other_namespace(&server, "net");
    if (network < 0)
        return;
    /* The owner of a rootless container has the right only inside its user namespace. */
    int users = open_other_namespace(&server, "user");
    if (setns(network, CLONE_NEWNET) != 0 &&
        (users < 0 || setns(users, CLONE_NEWUSER) != 0 || setns(network, CLONE_NEWNET) != 0))
        err(1, "run this as root or in the container of process %d: cannot join its network namespace", (int)process);
    close(network);
    if (users >= 0)
        close(users);
}

static int listen_for(const target *server, uint64_t token)
{
    struct sockaddr_un address;
    socklen_t length = command_address(&address, token);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, length) != 0)
        err(1, "cannot make a socket");
    /* The process sees the user who called listen, and root may have no number in its user namespace. */
    bool has_changed = geteuid() == 0 && seteuid(server->user) == 0;
    if (listen(listener, SOMAXCONN) != 0 || (has_changed && seteuid(0) != 0))
        err(1, "cannot listen on a socket");
    return listener;
}

static void call(const target *server, uint64_t token)
{
    siginfo_t sent = {.si_signo = COMMAND_SIGNAL, .si_code = SI_QUEUE};
    sent.si_pid = getpid();
    sent.si_uid = getuid();
    sent.si_value.sival_ptr = (void *)(uintptr_t)token;
    if (syscall(SYS_rt_tgsigqueueinfo, server->process, server->thread, COMMAND_SIGNAL, &sent) != 0 && errno != ESRCH)
        err(1, "only root and user %u may command process %d", (unsigned)server->user, (int)server->process);
}

/* Anybody in the namespace can connect to the socket. Returns -1 unless the process has. */
static int accept_from(int listener, pid_t process)
{
    poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, MILLISECONDS_PER_CALL);
    for (int connection; (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(connection)) {
        struct ucred peer;
        if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.pid == process)
            return connection;
    }
    return -1;
}

static int connect_to(pid_t process)
{
    uint64_t token;
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        err(1, "cannot get a random number");
    target server = find(process);
    int listener = listen_for(&server, token);
    for (unsigned calls = 0, stopped = 0; calls < SECONDS_OF_CALLING * CALLS_PER_SECOND; calls++) {
        server = find(process); /* each time, because the ID of a thread that has ended is used again */
        stopped = server.is_stopped ? stopped + 1 : 0;
        if (stopped == CALLS_TO_A_STOPPED_PROCESS)
            errx(1, "process %d is stopped, by a signal or a debugger: let it continue first", (int)process);
        call(&server, token);
        int connection = accept_from(listener, process);
        if (connection >= 0) {
            close(listener);
            return connection;
        }
    }
    errx(1,
         "process %d has not answered in %d seconds: it is busy with another command, has no descriptor left, or may "
         "not make sockets",
         (int)process, SECONDS_OF_CALLING);
}

static size_t pack(char request[COMMAND_REQUEST_BYTES], char *const *words)
{
    char *end = stpcpy(request, COMMAND_PROTOCOL) + 1;
    for (; *words; words++) {
        if (strlen(*words) >= (size_t)(request + COMMAND_REQUEST_BYTES - end))
            errx(2, "a command has at most %zu bytes", COMMAND_REQUEST_BYTES - sizeof COMMAND_PROTOCOL);
        end = stpcpy(end, *words) + 1;
    }
    return (size_t)(end - request);
}

static void send_request(int connection, struct iovec request, int file)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof file)];
    } control = {.bytes = {0}};
    control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);
    struct msghdr packet = {
        .msg_iov = &request, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = file < 0 ? 0 : sizeof control};
    (void)sendmsg(connection, &packet, MSG_NOSIGNAL); /* if the process has hung up, its answer says why */
}

/* All of it comes before any is printed, so the process never waits for a pager. */
static answer receive_answer(int connection, pid_t process)
{
    answer whole = {0};
    FILE *gathered = open_memstream(&whole.text, &whole.length);
    for (char packet[COMMAND_PACKET_BYTES];;) {
        ssize_t length = recv(connection, packet, sizeof packet, 0);
        if (length < 0 && errno == ECONNRESET) /* it has not read the request, and its answer comes next */
            continue;
        if (length <= 0)
            errx(1, "process %d hung up before it had answered", (int)process);
        size_t bytes = (size_t)length - 1;
        if (*packet == ANSWER_FAILED) {
            make_printable(packet + 1, bytes, false);
            errx(1, "%.*s", (int)bytes, packet + 1);
        }
        if (!gathered || fwrite(packet + 1, 1, bytes, gathered) != bytes ||
            (*packet == ANSWER_DONE && fclose(gathered) != 0))
            err(1, "cannot keep the answer");
        if (*packet == ANSWER_DONE)
            return whole;
    }
}

answer client_ask(pid_t process, char *const *words, int file)
{
    char request[COMMAND_REQUEST_BYTES];
    size_t length = pack(request, words);
    int connection = connect_to(process);
    send_request(connection, (struct iovec){request, length}, file);
    answer whole = receive_answer(connection, process);
    close(connection);
    return whole;
}
