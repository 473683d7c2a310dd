/* lull-kv as its clients see it. Each test has a server of its own on loopback, which must exit cleanly afterwards. */
#include "tests/harness/harness.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HEAP_BYTES = 32 << 20, LINE_BYTES = 256, BATCH = 500, CLIENTS = 6, INCREMENTS = 20 * BATCH };

/* Two streams on one socket. */
typedef struct client {
    FILE *in, *out;
} client;

static pid_t server;
static unsigned port;
static client first;

static client connect_client(void)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(connect(descriptor, (struct sockaddr *)&address, sizeof address), 0);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return (client){fdopen(descriptor, "r"), fdopen(dup(descriptor), "w")};
}

static void disconnect(client peer)
{
    fclose(peer.out);
    fclose(peer.in);
}

static void start_server(void)
{
    char program[4096];
    const char *build = getenv("BUILD");
    snprintf(program, sizeof program, "%s/bin/lull-kv", build ? build : "build");
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    server = fork();
    if (server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        setenv("LULL_OPTIONS", "-Xmx32m -XX:MaxGCPauseMillis=2", 1);
        execl("/bin/sh", "sh", "-c", "exec $EMULATOR \"$0\" --port 0 --threads 3", program, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    ck_assert_int_eq(fscanf(output, "lull-kv listens on 127.0.0.1:%u", &port), 1);
    fclose(output);
    first = connect_client();
}

/* With a connection still open. */
static void stop_server(void)
{
    int status = -1;
    kill(server, SIGTERM);
    waitpid(server, &status, 0);
    ck_assert_int_eq(status, 0);
    disconnect(first);
}

/* Sends what is pending, and gives the next line without its end. */
static const char *next_line(client peer)
{
    static _Thread_local char line[LINE_BYTES];
    fflush(peer.out);
    if (!fgets(line, sizeof line, peer.in))
        return "(closed)";
    line[strcspn(line, "\r")] = '\0';
    return line;
}

#define ASK(peer, ...) (fprintf((peer).out, __VA_ARGS__), fputs("\r\n", (peer).out), next_line(peer))

static void expect_line(client peer, const char *expected)
{
    const char *line = next_line(peer);
    if (strcmp(line, expected) != 0)
        ck_abort_msg("expected '%s', found '%s'", expected, line);
}

static void expect_start(const char *line, const char *start)
{
    ck_assert_msg(strncmp(line, start, strlen(start)) == 0, "expected '%s...', found '%s'", start, line);
}

static long figure(const char *name)
{
    long value = -1;
    expect_start(ASK(first, "INFO"), "$");
    for (const char *line = next_line(first); *line; line = next_line(first))
        if (strncmp(line, name, strlen(name)) == 0 && line[strlen(name)] == ':')
            value = strtol(line + strlen(name) + 1, NULL, 10);
    ck_assert_int_ge(value, 0);
    return value;
}

/* Values have every byte in them, and differ from key to key. */
static int value_byte(long key, size_t index)
{
    return (int)((key * 31 + (long)index + (long)index / 256) % 256);
}

static void send_set(client peer, long key, size_t length)
{
    fprintf(peer.out, "*3\r\n$3\r\nSET\r\n$8\r\n%08ld\r\n$%zu\r\n", key, length);
    for (size_t i = 0; i < length; i++)
        putc_unlocked(value_byte(key, i), peer.out);
    fputs("\r\n", peer.out);
}

static void expect_value(client peer, long key, size_t length)
{
    char header[32];
    snprintf(header, sizeof header, "$%zu", length);
    expect_line(peer, header);
    for (size_t i = 0; i < length; i++)
        if (getc_unlocked(peer.in) != value_byte(key, i))
            ck_abort_msg("byte %zu of key %ld is wrong", i, key);
    expect_line(peer, "");
}

static void set_keys(long count, size_t length)
{
    for (long start = 0; start < count; start += BATCH) {
        for (long key = start; key < start + BATCH; key++)
            send_set(first, key, length);
        for (long key = start; key < start + BATCH; key++)
            expect_line(first, "+OK");
    }
}

static const char *const dialogues[][2] = {
    {"PING\r\n", "+PONG\r\n"},
    {"\r\n  ping \t hello\n*0\r\nECHO x\r\n", "$5\r\nhello\r\n$1\r\nx\r\n"},
    {"GET a\r\nSET a 1\r\nSET a 22\r\nGET a\r\nDBSIZE\r\n", "$-1\r\n+OK\r\n+OK\r\n$2\r\n22\r\n:1\r\n"},
    {"SET a 1\r\nSET b 2\r\nDEL a b c a\r\nGET a\r\nDBSIZE\r\n", "+OK\r\n+OK\r\n:2\r\n$-1\r\n:0\r\n"},
    {"*3\r\n$3\r\nSET\r\n$0\r\n\r\n$0\r\n\r\n*2\r\n$3\r\nGET\r\n$0\r\n\r\n", "+OK\r\n$0\r\n\r\n"},
    {"INCR n\r\nINCR n\r\nSET n -1\r\nINCR n\r\nGET n\r\n", ":1\r\n:2\r\n+OK\r\n:0\r\n$1\r\n0\r\n"},
    {"SET n -9223372036854775808\r\nINCR n\r\n", "+OK\r\n:-9223372036854775807\r\n"},
    {"SET n 9223372036854775806\r\nINCR n\r\nINCR n\r\nGET n\r\n",
     "+OK\r\n:9223372036854775807\r\n-ERR increment or decrement would overflow\r\n$19\r\n9223372036854775807\r\n"},
    {"SET n 9223372036854775808\r\nINCR n\r\n", "+OK\r\n-ERR value is not an integer or out of range\r\n"},
    {"SET a 1 ex 1000\r\nGET a\r\n", "+OK\r\n$1\r\n1\r\n"},
    {"CONFIG GET save\r\nCONFIG GET other\r\n", "*2\r\n$4\r\nsave\r\n$0\r\n\r\n*0\r\n"},
};

static void expect_dialogue_end(const char *replies)
{
    char found[LINE_BYTES] = "", expected[LINE_BYTES];
    fputs("QUIT\r\nPING\r\n", first.out);
    fflush(first.out);
    ck_assert_uint_gt(fread(found, 1, sizeof found - 1, first.in), 0);
    snprintf(expected, sizeof expected, "%s+OK\r\n", replies);
    ck_assert_str_eq(found, expected);
}

START_TEST(answers_a_pipeline)
{
    fputs(dialogues[_i][0], first.out);
    expect_dialogue_end(dialogues[_i][1]);
}
END_TEST

START_TEST(answers_requests_that_come_a_byte_at_a_time)
{
    for (const char *next = dialogues[_i][0]; *next; next++) {
        fputc(*next, first.out);
        fflush(first.out);
        usleep(300);
    }
    expect_dialogue_end(dialogues[_i][1]);
}
END_TEST

START_TEST(a_bad_command_costs_nothing)
{
    static const char *const cases[][2] = {
        {"FLY", "-ERR unknown command"},         {"GET", "-ERR wrong number"},
        {"GET a b", "-ERR wrong number"},        {"SET a 1 EX", "-ERR syntax error"},
        {"SET a 1 NX 1", "-ERR syntax error"},   {"SET a 1 EX 0", "-ERR invalid expire"},
        {"SET a 1 PX x", "-ERR invalid expire"}, {"SET a 1 EX 9223372036854775807", "-ERR invalid expire"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_start(ASK(first, "%s", cases[i][0]), cases[i][1]);
    expect_start(ASK(first, "DBSIZE"), ":0");
}
END_TEST

START_TEST(a_malformed_request_costs_only_its_connection)
{
    static const struct {
        const char *start, *repeated;
        int times;
        const char *cause;
    } cases[] = {
        {"*x\r\n", "", 0, "expected a length"},
        {"*1\n", "", 0, "expected a length"},
        {"*1\r\n\r\n", "", 0, "expected a length"},
        {"*1\r\n$-1\r\n", "", 0, "expected a length"},
        {"*1\r\n$", "9", 100, "expected a length"},
        {"*1\r\n$2\r\nPING\r\n", "", 0, "longer than its stated length"},
        {"*1\r\n$9223372036854775807\r\n", "", 0, "64 MiB"},
        {"*1\r\n$70000000\r\n", "0123456789", 1000000, "64 MiB"},
        {"*2000\r\n", "$1\r\nx\r\n", 2000, "1024 arguments"},
        {"", "x", 70000, "64 KiB"},
        {"SET a \"b c\"\r\n", "", 0, "quotes"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        client rude = connect_client();
        fputs(cases[i].start, rude.out);
        for (int time = 0; time < cases[i].times; time++)
            fputs(cases[i].repeated, rude.out);
        const char *line = next_line(rude);
        expect_start(line, "-ERR Protocol error");
        ck_assert_msg(strstr(line, cases[i].cause), "case %zu gave '%s'", i, line);
        expect_line(rude, "(closed)");
        disconnect(rude);
        expect_start(ASK(first, "PING"), "+PONG");
    }
}
END_TEST

START_TEST(keeps_binary_values_of_every_size)
{
    for (size_t length = 1; length < 3000000; length = length * 3 + 1) {
        send_set(first, (long)length, length);
        expect_line(first, "+OK");
    }
    for (size_t length = 1; length < 3000000; length = length * 3 + 1) {
        fprintf(first.out, "GET %08zu\r\n", length);
        expect_value(first, (long)length, length);
    }
}
END_TEST

/* The replies add up to several heaps. */
START_TEST(a_slow_reader_delays_only_itself)
{
    enum { LENGTH = 100000, REQUESTS = 1000 };
    send_set(first, 7, LENGTH);
    expect_line(first, "+OK");
    client slow = connect_client();
    for (int i = 0; i < REQUESTS; i++)
        fputs("GET 00000007\r\n", slow.out);
    expect_value(slow, 7, LENGTH);
    for (int i = 0; i < CLIENTS; i++) { /* some share its worker */
        client other = connect_client();
        expect_start(ASK(other, "PING"), "+PONG");
        disconnect(other);
    }
    shutdown(fileno(slow.out), SHUT_WR);
    for (int i = 1; i < REQUESTS; i++)
        expect_value(slow, 7, LENGTH);
    expect_line(slow, "(closed)");
    disconnect(slow);
    ck_assert_int_lt(figure("allocated_bytes"), HEAP_BYTES / 2);
}
END_TEST

START_TEST(the_table_grows_and_survives_collections)
{
    enum { KEYS = 100000 };
    for (size_t length = 50; length <= 55; length++)
        set_keys(KEYS, length);
    ck_assert_int_eq(figure("keys"), KEYS);
    ck_assert_int_gt(figure("allocated_bytes"), HEAP_BYTES);
    for (long start = 0; start < KEYS; start += BATCH) {
        for (long key = start; key < start + BATCH; key++)
            fprintf(first.out, "GET %08ld\r\nDEL %08ld\r\n", key, key);
        for (long key = start; key < start + BATCH; key++) {
            expect_value(first, key, 55);
            expect_line(first, ":1");
        }
    }
    ck_assert_int_eq(figure("keys"), 0);
}
END_TEST

START_TEST(keys_expire_without_being_asked_for)
{
    fputs("SET kept 1 PX 100\r\nSET kept 2\r\nSET later 3 EX 100000\r\nSET counted 1 PX 1000\r\n", first.out);
    for (int key = 0; key < 4 * BATCH; key++)
        fprintf(first.out, "SET %d x PX 100\r\n", key);
    for (int key = 0; key < 4 * BATCH + 4; key++)
        expect_line(first, "+OK");
    /* INCR keeps the expiry, unless the machine is so slow that the key has gone already. */
    long remaining = strcmp(ASK(first, "INCR counted"), ":2") == 0 ? 2 : 3;
    while (figure("keys") > remaining)
        usleep(20000);
    ck_assert_int_eq(figure("keys"), remaining);
    expect_start(ASK(first, "DEL kept later"), ":2");

    expect_start(ASK(first, "SET brief 1 PX 1"), "+OK");
    usleep(5000);
    expect_start(ASK(first, "GET brief"), "$-1");
}
END_TEST

static void *increment(void *sum)
{
    client peer = connect_client();
    for (int start = 0; start < INCREMENTS; start += BATCH) {
        for (int i = 0; i < BATCH; i++)
            fputs("INCR counter\r\n", peer.out);
        for (int i = 0; i < BATCH; i++)
            *(long *)sum += strtol(next_line(peer) + 1, NULL, 10);
    }
    disconnect(peer);
    return NULL;
}

START_TEST(increments_are_atomic)
{
    pthread_t threads[CLIENTS];
    long sums[CLIENTS] = {0}, sum = 0, count = CLIENTS * INCREMENTS;
    for (int i = 0; i < CLIENTS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, increment, &sums[i]), 0);
    for (int i = 0; i < CLIENTS; i++) {
        pthread_join(threads[i], NULL);
        sum += sums[i];
    }
    ck_assert_int_eq(sum, count * (count + 1) / 2);
}
END_TEST

START_TEST(a_full_heap_refuses_writes_and_recovers)
{
    enum { LENGTH = 4000 };
    long stored = -1;
    const char *line = NULL;
    do
        send_set(first, ++stored, LENGTH);
    while (strcmp(line = next_line(first), "+OK") == 0);
    expect_start(line, "-OOM");
    ck_assert_int_gt(stored, HEAP_BYTES / 4 * 3 / LENGTH);

    client late = connect_client();
    fputs("GET 00000000\r\n", late.out);
    expect_value(late, 0, LENGTH);
    expect_start(ASK(late, "DEL 00000000"), ":1");
    send_set(late, stored, LENGTH);
    expect_line(late, "+OK");
    disconnect(late);
}
END_TEST

START_TEST(a_request_larger_than_the_heap_is_refused)
{
    client greedy = connect_client();
    send_set(greedy, 1, HEAP_BYTES + 1);
    expect_start(next_line(greedy), "-OOM");
    disconnect(greedy);
    set_keys(BATCH, 1000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lull-kv");
    TCase *tests = test_case(suite, "clients");
    tcase_add_checked_fixture(tests, start_server, stop_server);
    tcase_add_loop_test(tests, answers_a_pipeline, 0, sizeof dialogues / sizeof *dialogues);
    tcase_add_loop_test(tests, answers_requests_that_come_a_byte_at_a_time, 0, sizeof dialogues / sizeof *dialogues);
    tcase_add_test(tests, a_bad_command_costs_nothing);
    tcase_add_test(tests, a_malformed_request_costs_only_its_connection);
    tcase_add_test(tests, keeps_binary_values_of_every_size);
    tcase_add_test(tests, a_slow_reader_delays_only_itself);
    tcase_add_test(tests, the_table_grows_and_survives_collections);
    tcase_add_test(tests, keys_expire_without_being_asked_for);
    tcase_add_test(tests, increments_are_atomic);
    tcase_add_test(tests, a_full_heap_refuses_writes_and_recovers);
    tcase_add_test(tests, a_request_larger_than_the_heap_is_refused);
    return suite;
}
