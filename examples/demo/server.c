#include "server.h"

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 30 };

/* Passes on the server's log, if LULL_OPTIONS asks for one, so that the pipe never fills. */
static void *relay(void *output)
{
    char line[1024];
    while (fgets(line, sizeof line, output))
        fputs(line, stdout);
    return NULL;
}

server server_start(const char *program, const char *options, unsigned threads)
{
    char thread_count[16];
    snprintf(thread_count, sizeof thread_count, "%u", threads);
    int ends[2];
    server started = {0};
    fflush(stdout);
    if (pipe2(ends, O_CLOEXEC) != 0 || (started.process = fork()) < 0)
        err(1, "cannot start a process");
    if (started.process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM); /* however the demo ends, the server ends too */
        dup2(ends[1], STDOUT_FILENO);
        setenv("LULL_OPTIONS", options, 1);
        execl(program, program, "--port", "0", "--threads", thread_count, (char *)NULL);
        err(1, "cannot run %s", program);
    }
    close(ends[1]);

    FILE *output = fdopen(ends[0], "r");
    char line[1024];
    while (output && fgets(line, sizeof line, output)) {
        if (sscanf(line, "lull-kv listens on 127.0.0.1:%u", &started.port) == 1) {
            if (pthread_create(&started.relay, NULL, relay, output) != 0)
                errx(1, "cannot start a thread");
            return started;
        }
        fputs(line, stdout);
    }
    errx(1, "%s ended before it listened", program);
}

FILE *server_connect(const server *running)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(running->port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    FILE *connection = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!connection || setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) ||
        setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) ||
        connect(descriptor, (struct sockaddr *)&address, sizeof address))
        err(1, "cannot connect to the server");
    setvbuf(connection, NULL, _IOFBF, 1 << 16);
    return connection;
}

void server_stop(const server *running)
{
    int status = 0;
    kill(running->process, SIGTERM);
    if (waitpid(running->process, &status, 0) < 0 || status != 0)
        errx(1, "the server did not exit cleanly (wait status %d)", status);
    pthread_join(running->relay, NULL);
}
