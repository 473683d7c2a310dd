/* lull-kv: a multithreaded key-value server for redis-cli and redis-benchmark. Its table, values, connections and
 * buffers are in lull's heap, and nothing here frees an object.
 *
 * The main thread accepts connections, expires keys and starts saves. Each worker serves its connections from an epoll
 * loop. */
#include "kv/commands.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { MOST_THREADS = 1024, TICK_MILLISECONDS = 50, SHARDS_PER_TICK = SHARDS / 16, BATCH_BYTES = 24000 };

typedef struct connection {
    int socket;
    bool sending; /* the client reads slowly, so its next requests wait */
    bool closing; /* no more requests count; the client reads the last reply and hangs up */
    buffer input, output;
} connection;
LULL_TYPE(connection, input.bytes, output.bytes);

static struct settings {
    const char *address, *port;
    int64_t threads;
} settings = {.address = "127.0.0.1", .port = "6379"};

static void say_last(connection *client, const char *line)
{
    reply(&client->output, line);
    client->closing = true;
}

/* False when the connection has ended. */
static bool receive(connection *client)
{
    buffer *input = &client->input;
    if (!client->closing && !buffer_reserve(input, LEAST_BUFFER_BYTES / 2))
        say_last(client, OUT_OF_MEMORY);
    if (client->closing)
        buffer_consume(input, buffer_text(input).length);
    /* The kernel writes straight into the object, which stays in place while a local points into it. */
    ssize_t count = read(client->socket, LULL_GET(input, bytes) + input->end, input->capacity - input->end);
    if (count <= 0)
        return count < 0 && errno == EAGAIN;
    input->end += count;
    if (input->end == input->capacity && input->capacity < USUAL_BUFFER_BYTES)
        buffer_reserve(input, input->capacity); /* fewer, longer reads for a busy client */
    return true;
}

/* Answers whole requests. True if it stopped only because a batch of replies is ready. */
static bool answer(connection *client)
{
    request parsed;
    while (!client->closing && buffer_text(&client->output).length < BATCH_BYTES) {
        if (!parse_request(buffer_text(&client->input), &parsed)) {
            if (parsed.error)
                say_last(client, parsed.error);
            return false;
        }
        if (parsed.count > 0 && text_is(parsed.arguments[0], "QUIT"))
            say_last(client, "+OK\r\n");
        else if (parsed.count > 0)
            execute(&client->output, parsed.arguments, parsed.count);
        buffer_consume(&client->input, parsed.length);
    }
    return !client->closing;
}

static bool transmit(connection *client)
{
    text replies = buffer_text(&client->output);
    if (client->output.overflowed)
        return false;
    ssize_t count = replies.length ? write(client->socket, replies.bytes, replies.length) : 0;
    if (count > 0)
        buffer_consume(&client->output, count);
    return count >= 0 || errno == EAGAIN;
}

static bool serve(int epoll, lull_handle *handle, connection *client)
{
    if (!client->sending && !receive(client))
        return false;
    bool more = true, sending = false;
    while (more && !sending) {
        more = answer(client);
        if (!transmit(client))
            return false;
        sending = buffer_text(&client->output).length > 0;
    }
    if (client->closing && !sending)
        shutdown(client->socket, SHUT_WR);
    if (client->sending == sending)
        return true;
    client->sending = sending;
    struct epoll_event interest = {.events = sending ? EPOLLOUT : EPOLLIN, .data.ptr = handle};
    return epoll_ctl(epoll, EPOLL_CTL_MOD, client->socket, &interest) == 0;
}

static void *run_worker(void *argument)
{
    int epoll = *(int *)argument;
    for (;;) {
        struct epoll_event events[64];
        int count = epoll_wait(epoll, events, 64, -1);
        for (int i = 0; i < count; i++) {
            lull_handle *handle = events[i].data.ptr;
            if (!handle) /* the signal to stop */
                return NULL;
            connection *client = lull_handle_get(handle);
            if (!serve(epoll, handle, client)) {
                epoll_ctl(epoll, EPOLL_CTL_DEL, client->socket, NULL); /* a saving child may keep it open */
                close(client->socket);
                DROP(LULL_GET(client, input.bytes));
                DROP(LULL_GET(client, output.bytes));
                DROP(client);
                lull_handle_free(handle); /* the connection and its buffers are garbage now */
            }
        }
    }
}

/* The kernel keeps a handle, not the pointer: the connection may move. */
static void welcome(int socket, int epoll)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    connection *client = LULL_NEW(connection);
    lull_handle *handle = NULL;
    if (client && buffer_reserve(&client->input, 1) && buffer_reserve(&client->output, 1)) {
        client->socket = socket;
        handle = lull_handle_new(client);
    }
    struct epoll_event interest = {.events = EPOLLIN, .data.ptr = handle};
    if (handle && epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &interest) == 0)
        return;
    if (handle)
        lull_handle_free(handle);
    write(socket, OUT_OF_MEMORY, strlen(OUT_OF_MEMORY));
    close(socket);
}

static void accept_and_expire(int listener, int signals, const int *epolls)
{
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN}, {.fd = listener, .events = POLLIN}};
    int64_t turn = 0, next_shard = 0;
    for (int64_t tick = 0; !watched[0].revents; poll(watched, 2, TICK_MILLISECONDS)) {
        int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
        if (socket >= 0) {
            turn = turn + 1 < settings.threads ? turn + 1 : 0;
            welcome(socket, epolls[turn]);
        } else if (errno != EAGAIN) {
            poll(watched, 1, TICK_MILLISECONDS); /* out of descriptors: the client waits until one is free */
        }

        if (now() >= tick) {
            tick = now() + TICK_MILLISECONDS;
            for (size_t i = 0; i < SHARDS_PER_TICK; i++)
                table_expire(shards[next_shard++ % SHARDS], now());
            save_attend(WNOHANG);
        }
    }
}

static int start_listening(void)
{
    struct addrinfo *address = NULL, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(settings.address, settings.port, &hints, &address) != 0)
        errx(2, "--bind takes an IPv4 or IPv6 address, not '%s'", settings.address);
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, address->ai_addr, address->ai_addrlen) || listen(listener, SOMAXCONN) ||
        getsockname(listener, address->ai_addr, &address->ai_addrlen) ||
        getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        err(1, "cannot listen on %s port %s", settings.address, settings.port);
    printf(address->ai_family == AF_INET6 ? "lull-kv listens on [%s]:%s\n" : "lull-kv listens on %s:%s\n", host, port);
    fflush(stdout);
    freeaddrinfo(address);
    return listener;
}

static int64_t number_argument(const char *option, int64_t least, int64_t most)
{
    int64_t number = 0;
    if (!parse_number((text){optarg, strlen(optarg)}, &number) || number < least || number > most)
        errx(2, "%s takes a number from %" PRId64 " to %" PRId64 ", not '%s'", option, least, most, optarg);
    return number;
}

static void parse_arguments(int count, char **words)
{
    static const char usage[] = "usage: lull-kv [--port N] [--bind ADDRESS] [--threads N] [--save FILE]\n"
                                "  --port N        default 6379; 0 picks a free port\n"
                                "  --bind ADDRESS  default 127.0.0.1; the server has no authentication\n"
                                "  --threads N     default: one for each core\n"
                                "  --save FILE     where BGSAVE writes; load it with redis-cli --pipe\n"
                                "  --version\n"
                                "LULL_OPTIONS sets up the heap, as in '-Xmx1g -XX:MaxGCPauseMillis=2'.\n";
    static const struct option options[] = {{"port", required_argument, NULL, 'p'},
                                            {"bind", required_argument, NULL, 'b'},
                                            {"threads", required_argument, NULL, 't'},
                                            {"save", required_argument, NULL, 's'},
                                            {"version", no_argument, NULL, 'v'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    settings.threads = MIN(sysconf(_SC_NPROCESSORS_ONLN), MOST_THREADS);
    for (int option; (option = getopt_long(count, words, "", options, NULL)) != -1;) {
        if (option == 'p') {
            number_argument("--port", 0, 65535);
            settings.port = optarg;
        } else if (option == 'b') {
            settings.address = optarg;
        } else if (option == 's') {
            save_path = optarg;
        } else if (option == 't') {
            settings.threads = number_argument("--threads", 1, MOST_THREADS);
        } else if (option == 'v') {
            puts("lull-kv " LULL_VERSION);
            exit(0);
        } else {
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    }
    if (optind < count)
        errx(2, "unexpected argument '%s'; see --help", words[optind]);
}

/* Nobody reads the descriptor, so after SIGINT or SIGTERM it stays readable and wakes every thread. */
static int catch_signals(void)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, a save's outcome would be lost */
    return signalfd(-1, &stopping, 0);
}

int main(int count, char **words)
{
    parse_arguments(count, words);
    int signals = catch_signals();
    if (lull_init(NULL) != 0 || !table_start())
        errx(1, "%s", lull_last_error());

    static int epolls[MOST_THREADS];
    static pthread_t workers[MOST_THREADS];
    for (int i = 0; i < settings.threads; i++) {
        epolls[i] = epoll_create1(0);
        if (epoll_ctl(epolls[i], EPOLL_CTL_ADD, signals, &(struct epoll_event){.events = EPOLLIN}) != 0 ||
            (errno = lull_thread_create(&workers[i], NULL, run_worker, &epolls[i])) != 0)
            err(1, "cannot start worker %d", i + 1);
    }
    accept_and_expire(start_listening(), signals, epolls);

    for (int i = 0; i < settings.threads; i++)
        lull_thread_join(workers[i], NULL);
    save_attend(0); /* a save that has been promised starts, */
    save_attend(0); /* and ends */
    lull_shutdown();
    return 0;
}
