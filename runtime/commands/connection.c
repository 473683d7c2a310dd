#include "runtime/commands/connection.h"

#include "runtime/commands/commands.h"
#include "runtime/core/command_protocol.h"
#include "runtime/core/command_thread.h"
#include "support/error.h"
#include "support/os.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE (3 * SECOND) /* for the request, and again for taking the whole answer */

enum { MILLISECONDS_PER_LOOK = 50 };

static descriptor client, client_file;

/* Returns the socket's number, or -1 if the client is late, lull is stopping, or the program has closed it. */
static int await_client(short events, uint64_t deadline)
{
    while (!command_thread_is_quitting() && os_now() < deadline) {
        struct pollfd wanted = {.fd = descriptor_number(&client), .events = events};
        if (wanted.fd < 0 || poll(&wanted, 1, MILLISECONDS_PER_LOOK) > 0)
            return descriptor_number(&client);
    }
    return -1;
}

static bool send_packet(char kind, const char *text, size_t length, uint64_t deadline)
{
    struct iovec parts[] = {{&kind, 1}, {(void *)text, length}};
    for (int number; (number = await_client(POLLOUT, deadline)) >= 0;) {
        if (sendmsg(number, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0)
            return true;
        if (errno != EAGAIN)
            break;
    }
    return false;
}

static void send_output(const char *text, size_t length)
{
    uint64_t deadline = os_now() + PATIENCE;
    for (size_t sent = 0, part; sent < length; sent += part) {
        part = MIN(length - sent, COMMAND_PACKET_BYTES - 1);
        if (!send_packet(ANSWER_OUTPUT, text + sent, part, deadline))
            return;
    }
    send_packet(ANSWER_DONE, "", 0, deadline);
}

static bool is_allowed(void)
{
    struct ucred peer;
    if (getsockopt(descriptor_number(&client), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        (peer.uid == 0 || peer.uid == geteuid()))
        return true;
    return error_set("Only root and user %u may command this process.", (unsigned)geteuid());
}

static bool receive(command *asked, char text[COMMAND_REQUEST_BYTES])
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
    /* There is room for exactly one descriptor. The kernel closes any others. */
    struct msghdr packet = {.msg_iov = &(struct iovec){text, COMMAND_REQUEST_BYTES},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t length = recvmsg(await_client(POLLIN, os_now() + PATIENCE), &packet, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (length < 0)
        return error_set("No command came in time: try again.");
    if (CMSG_FIRSTHDR(&packet) && control.header.cmsg_type == SCM_RIGHTS) {
        int number;
        memcpy(&number, CMSG_DATA(&control.header), sizeof number);
        descriptor_keep(&client_file, number);
    }
    if (!length || packet.msg_flags & MSG_TRUNC || text[length - 1] || strcmp(text, COMMAND_PROTOCOL) != 0)
        return error_set("That is no command of this version of lull-cmd: use the one that came with this liblull.");
    for (char *word = text + sizeof COMMAND_PROTOCOL; word < text + length; word += strlen(word) + 1) {
        if (asked->count == COMMAND_MOST_WORDS)
            return error_set("A command has at most %d words.", COMMAND_MOST_WORDS);
        asked->words[asked->count++] = word;
    }
    return asked->count || error_set("There is no command: try 'help'.");
}

/* The output is gathered first, so that no command waits for the client. */
static bool answer(command *asked)
{
    char *text = NULL;
    size_t length = 0;
    asked->to = open_memstream(&text, &length);
    bool good = asked->to && command_run(asked), is_whole = asked->to && !ferror(asked->to);
    if ((asked->to && fclose(asked->to) != 0) || !is_whole)
        good = error_set("Could not answer: the process is out of memory.");
    if (good)
        send_output(text, length);
    free(text);
    return good;
}

void connection_serve(uint64_t token)
{
    struct sockaddr_un address;
    socklen_t length = command_address(&address, token);
    if (descriptor_keep(&client, socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) &&
        connect(descriptor_number(&client), (struct sockaddr *)&address, length) == 0) {
        char text[COMMAND_REQUEST_BYTES];
        command asked = {.file = &client_file};
        if (!is_allowed() || !receive(&asked, text) || !answer(&asked))
            send_packet(ANSWER_FAILED, error_last(), strlen(error_last()), os_now() + PATIENCE);
    }
    descriptor_close(&client_file);
    descriptor_close(&client);
}

void connection_after_fork(void)
{
    descriptor_close(&client_file);
    descriptor_close(&client);
}
