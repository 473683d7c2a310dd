/* A lull-kv process of the demo's own, on a free loopback port. Any failure ends the demo with a message. */
#ifndef DEMO_SERVER_H
#define DEMO_SERVER_H

#include <pthread.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct server {
    pid_t process;
    unsigned port;
    pthread_t relay;
} server;

server server_start(const char *program, const char *options, unsigned threads);
/* A connection to it, read through stdio and written through its descriptor. */
FILE *server_connect(const server *running);
void server_stop(const server *running);

#endif
