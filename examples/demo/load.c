#include "load.h"

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

enum { REQUEST_BYTES = VALUE_BYTES + 64, MOST_BATCHES = 1 << 22 };

typedef struct client {
    pthread_t thread;
    FILE *connection;
    unsigned short random_state[3];
    unsigned first_key, key_count; /* its own, so it knows what each one holds */
    double deadline;
    load *total;
} client;

/* What each key's value is filled with, or 0 before its first SET. */
static char letters[KEYS];

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void send_all(FILE *connection, const char *bytes, size_t length)
{
    for (ssize_t count = 0; length > 0; bytes += count, length -= count)
        if ((count = send(fileno(connection), bytes, length, MSG_NOSIGNAL)) < 0)
            err(1, "cannot send to the server");
}

static void expect(FILE *connection, const char *expected, size_t length)
{
    char found[PIPELINE * REQUEST_BYTES];
    /* Line by line, because an error may be shorter than what is expected. */
    for (size_t at = 0; at < length; at += strlen(found + at)) {
        if (!fgets(found + at, (int)(length - at + 1), connection))
            errx(1, "the server stopped answering");
        if (strncmp(found + at, expected + at, strlen(found + at)) != 0 || !found[at])
            errx(1, "the server gave a wrong reply: %.60s", found + at);
    }
}

static char *write_value(char *end, char letter)
{
    end += sprintf(end, "$%d\r\n", VALUE_BYTES);
    memset(end, letter, VALUE_BYTES);
    return stpcpy(end + VALUE_BYTES, "\r\n");
}

/* Returns the milliseconds that it took. */
static double run_batch(client *self)
{
    char requests[PIPELINE * REQUEST_BYTES], *request = requests;
    char replies[PIPELINE * REQUEST_BYTES], *reply = replies;
    for (int i = 0; i < PIPELINE; i++) {
        unsigned key = self->first_key + (unsigned)nrand48(self->random_state) % self->key_count;
        bool is_set = i % 2 == 0;
        request += sprintf(request, "%s\r\n$10\r\nkey:%06u\r\n", is_set ? "*3\r\n$3\r\nSET" : "*2\r\n$3\r\nGET", key);
        if (is_set) {
            letters[key] = (char)('a' + nrand48(self->random_state) % 26);
            request = write_value(request, letters[key]);
            reply = stpcpy(reply, "+OK\r\n");
        } else {
            reply = letters[key] ? write_value(reply, letters[key]) : stpcpy(reply, "$-1\r\n");
        }
    }
    double start = seconds_now();
    send_all(self->connection, requests, request - requests);
    expect(self->connection, replies, reply - replies);
    return (seconds_now() - start) * 1000;
}

static void *run_client(void *argument)
{
    client *self = argument;
    size_t batches = 0;
    do {
        double milliseconds = run_batch(self);
        /* relaxed: only shares out the slots; joining publishes them. */
        self->total->milliseconds[__atomic_fetch_add(&self->total->batches, 1, __ATOMIC_RELAXED)] = milliseconds;
    } while (++batches < MOST_BATCHES && seconds_now() < self->deadline);
    return NULL;
}

static int compare(const void *first, const void *second)
{
    double difference = *(const double *)first - *(const double *)second;
    return (difference > 0) - (difference < 0);
}

load load_run(const server *target, unsigned clients, double seconds)
{
    load total = {.milliseconds = calloc((size_t)clients * MOST_BATCHES, sizeof(double))};
    if (!total.milliseconds)
        err(1, "no memory for the latencies");
    client all[MOST_CLIENTS];
    double start = seconds_now();
    for (unsigned i = 0; i < clients; i++) {
        all[i] = (client){.connection = server_connect(target),
                          .random_state = {1, 2, (unsigned short)i},
                          .first_key = i * (KEYS / clients),
                          .key_count = KEYS / clients,
                          .deadline = start + seconds,
                          .total = &total};
        if (pthread_create(&all[i].thread, NULL, run_client, &all[i]) != 0)
            errx(1, "cannot start a thread");
    }
    for (unsigned i = 0; i < clients; i++) {
        pthread_join(all[i].thread, NULL);
        fclose(all[i].connection);
    }
    total.seconds = seconds_now() - start;
    qsort(total.milliseconds, total.batches, sizeof(double), compare);
    return total;
}

void fetch_info(const server *target, char info[INFO_BYTES])
{
    FILE *connection = server_connect(target);
    const char requests[] = "INFO\r\nQUIT\r\n";
    send_all(connection, requests, strlen(requests));
    info[fread(info, 1, INFO_BYTES - 1, connection)] = '\0';
    fclose(connection);
}

double info_figure(const char *info, const char *name)
{
    char start[64];
    int length = snprintf(start, sizeof start, "\n%s:", name);
    const char *line = strstr(info, start);
    if (!line)
        errx(1, "the server's INFO has no %s", name);
    return strtod(line + length, NULL);
}
