/* An HTTP server on libuv. It serves one folder's files and lull's metrics on loopback, from several event loops.
 *
 *     cc -O2 -D_GNU_SOURCE main.c reply.c cache.c $(pkg-config --cflags --libs lull libuv) -o lull-http
 *
 * libuv waits in libc, so no pause waits for an idle loop.
 * libuv's own structs are in malloc memory, and their `data` fields hold handles. */
#include "reply.h"

#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

enum { LOOPS = 2, READ_BYTES = 4096, MOST_HEAD_BYTES = 8192 };

/* It is read only while it holds no whole request, so one more read always fits. */
typedef struct connection {
    size_t length;
    char input[MOST_HEAD_BYTES + READ_BYTES];
} connection;
LULL_TYPE(connection);

typedef struct server {
    uv_loop_t loop;
    uv_tcp_t listener;
    uv_signal_t signals[2];
    pthread_t thread;
    char received[READ_BYTES]; /* libuv keeps this pointer between two callbacks, so it must not be an object's */
} server;

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        err(1, "cannot allocate");
    return memory;
}

static void on_closed(uv_handle_t *socket)
{
    lull_handle_free(socket->data); /* the connection is garbage now */
    free(socket);
}

static void hang_up(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, ((uv_handle_t *)handle)->data ? on_closed : NULL);
}

static void advance(uv_stream_t *socket);

static void on_written(uv_write_t *request, int status)
{
    const reply *sent = lull_handle_get(request->data);
    if (status < 0 || sent->last || uv_is_closing((uv_handle_t *)request->handle))
        hang_up(request->handle);
    else
        advance(request->handle);
    lull_handle_free(request->data);
    free(request);
}

/* libuv keeps a pointer into the reply until it has been sent, so this handle is a pin. */
static void send_reply(uv_stream_t *socket, reply *answer)
{
    uv_write_t *request = allocate(sizeof *request);
    request->data = lull_pin(answer);
    const document *file = LULL_GET(answer, file);
    uv_buf_t parts[] = {{answer->text, answer->length}, {file ? file->bytes : NULL, file ? file->length : 0}};
    int status = uv_write(request, socket, parts, parts[1].len ? 2 : 1, on_written);
    if (status < 0) {
        request->handle = socket;
        on_written(request, status);
    }
}

static void receive(uv_stream_t *socket, const char *bytes, size_t count)
{
    connection *client = lull_handle_get(socket->data);
    memcpy(client->input + client->length, bytes, count);
    client->length += count;
    advance(socket);
}

static void on_room_needed(uv_handle_t *socket, size_t suggested, uv_buf_t *room)
{
    (void)suggested;
    *room = uv_buf_init(((server *)socket->loop->data)->received, READ_BYTES);
}

static void on_read(uv_stream_t *socket, ssize_t count, const uv_buf_t *room)
{
    if (count < 0)
        hang_up(socket);
    else
        receive(socket, room->base, count);
}

/* Answers the next request, or reads on. One reply is under way at a time, so a slow reader costs little. */
static void advance(uv_stream_t *socket)
{
    connection *client = lull_handle_get(socket->data);
    char *end = memmem(client->input, client->length, "\r\n\r\n", 4);
    if (!end && client->length < MOST_HEAD_BYTES) {
        uv_read_start(socket, on_room_needed, on_read);
        return;
    }
    uv_read_stop(socket);
    if (!end) {
        send_reply(socket, reply_refusing("431 Request Header Fields Too Large"));
        return;
    }
    end[2] = '\0';
    reply *answer = reply_to(client->input, uv_now(socket->loop));
    client->length -= end + 4 - client->input;
    memmove(client->input, end + 4, client->length);
    send_reply(socket, answer);
}

static void welcome(uv_stream_t *listener)
{
    uv_tcp_t *socket = allocate(sizeof *socket);
    uv_tcp_init(listener->loop, socket);
    socket->data = lull_handle_new(LULL_NEW(connection));
    if (uv_accept(listener, (uv_stream_t *)socket) == 0 && uv_tcp_nodelay(socket, 1) == 0)
        advance((uv_stream_t *)socket);
    else
        hang_up(socket);
}

static void on_connection(uv_stream_t *listener, int status)
{
    if (status == 0)
        welcome(listener);
}

static void on_each_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    hang_up(handle);
}

static void on_signal(uv_signal_t *watcher, int number)
{
    (void)number;
    uv_walk(watcher->loop, on_each_handle, NULL);
}

static void *run_loop(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    return NULL;
}

static void require(int status, const char *action)
{
    if (status < 0)
        errx(1, "cannot %s: %s", action, uv_strerror(status));
}

static void start_loop(server *self, int listener)
{
    require(uv_loop_init(&self->loop), "make a loop");
    self->loop.data = self;
    uv_tcp_init(&self->loop, &self->listener);
    require(uv_tcp_open(&self->listener, dup(listener)), "share the socket");
    require(uv_listen((uv_stream_t *)&self->listener, SOMAXCONN, on_connection), "listen");
    for (int i = 0; i < 2; i++) {
        require(uv_signal_init(&self->loop, &self->signals[i]), "watch signals");
        require(uv_signal_start(&self->signals[i], on_signal, i ? SIGINT : SIGTERM), "watch signals");
    }
    require(-lull_thread_create(&self->thread, NULL, run_loop, &self->loop), "start a thread");
}

int main(int count, char **words)
{
    char *end = "";
    long port = count == 3 ? strtol(words[2], &end, 10) : -1;
    if (port < 0 || port > 65535 || *end || end == words[2])
        errx(2, "usage: lull-http FOLDER PORT (0 picks a free port)");
    int folder = open(words[1], O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        err(1, "cannot open the folder %s", words[1]);
    if (lull_init("-XX:MaxGCPauseMillis=1 -XX:+ExitOnOutOfMemoryError -XX:+ExplicitGCInvokesConcurrent") != 0)
        errx(1, "%s", lull_last_error());
    cache_start(folder);
    signal(SIGPIPE, SIG_IGN);

    struct sockaddr_in address;
    uv_ip4_addr("127.0.0.1", (int)port, &address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, (struct sockaddr *)&address, sizeof address) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        err(1, "cannot listen on port %ld", port);
    static server servers[LOOPS];
    for (int i = 0; i < LOOPS; i++)
        start_loop(&servers[i], listener);
    printf("lull-http listens on 127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);

    for (int i = 0; i < LOOPS; i++)
        lull_thread_join(servers[i].thread, NULL);
    lull_shutdown();
    return 0;
}
