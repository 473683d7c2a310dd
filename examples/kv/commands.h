/* The commands. Each one gets its arguments, of which the first is its own name, and writes one reply. */
#ifndef KV_COMMANDS_H
#define KV_COMMANDS_H

#include "diagnostics.h"
#include "save.h"

static inline void ping(buffer *out, const text *arguments, size_t count)
{
    if (count == 1)
        reply(out, "+PONG\r\n");
    else
        reply_text(out, arguments[1]);
}

static inline void get(buffer *out, const text *arguments, size_t count)
{
    (void)count;
    place at = table_open(arguments[1]);
    if (!DROP_FREES)
        table_close(&at);
    if (at.found) /* this pointer alone keeps the entry alive, whatever other threads do to the key */
        reply_text(out, value_of(at.found));
    else
        reply(out, "$-1\r\n");
    if (DROP_FREES) /* without a collector, only the lock protects the entry */
        table_close(&at);
}

static inline void set(buffer *out, const text *arguments, size_t count)
{
    int64_t expiry = NEVER;
    if (count > 3 && (count != 5 || !(text_is(arguments[3], "EX") || text_is(arguments[3], "PX")))) {
        reply(out, "-ERR syntax error: SET key value [EX seconds | PX milliseconds]\r\n");
    } else if (count > 3 && (!parse_number(arguments[4], &expiry) || expiry <= 0 ||
                             __builtin_mul_overflow(expiry, text_is(arguments[3], "EX") ? 1000 : 1, &expiry) ||
                             __builtin_add_overflow(expiry, now(), &expiry))) {
        reply(out, "-ERR invalid expire time in 'set' command\r\n");
    } else {
        place at = table_open(arguments[1]);
        bool stored = table_put(&at, arguments[2], expiry);
        table_close(&at);
        reply(out, stored ? "+OK\r\n" : OUT_OF_MEMORY);
    }
}

static inline void del(buffer *out, const text *arguments, size_t count)
{
    int64_t deleted = 0;
    for (size_t i = 1; i < count; i++) {
        place at = table_open(arguments[i]);
        deleted += at.found != NULL;
        if (at.found)
            replace(&at, NULL);
        table_close(&at);
    }
    reply_number(out, ":", deleted);
}

static inline void incr(buffer *out, const text *arguments, size_t count)
{
    (void)count;
    const char *error = NULL;
    int64_t number = 0;
    char space[NUMBER_BYTES];
    place at = table_open(arguments[1]);
    if (at.found && !parse_number(value_of(at.found), &number))
        error = "-ERR value is not an integer or out of range\r\n";
    else if (number == INT64_MAX)
        error = "-ERR increment or decrement would overflow\r\n";
    else if (!table_put(&at, format_number(++number, space), at.found ? at.found->expiry : NEVER))
        error = OUT_OF_MEMORY;
    table_close(&at);
    if (error)
        reply(out, error);
    else
        reply_number(out, ":", number);
}

static inline void dbsize(buffer *out, const text *arguments, size_t count)
{
    (void)arguments, (void)count;
    reply_number(out, ":", (int64_t)__atomic_load_n(&table_keys, __ATOMIC_RELAXED));
}

static inline void bgsave(buffer *out, const text *arguments, size_t count)
{
    (void)arguments, (void)count;
    save_wanted = save_path != NULL;
    reply(out, save_path ? "+Background saving scheduled\r\n" : "-ERR start the server with --save FILE\r\n");
}

static inline void info(buffer *out, const text *arguments, size_t count)
{
    (void)arguments, (void)count;
    lull_stats stats = lull_stats_get();
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"keys", __atomic_load_n(&table_keys, __ATOMIC_RELAXED)},
        {"saves_done", saves_done},
        {"saves_failed", saves_failed},
        {"used_bytes", stats.used_bytes},
        {"live_bytes", stats.live_bytes},
        {"committed_bytes", stats.committed_bytes},
        {"max_bytes", stats.max_bytes},
        {"allocated_bytes", stats.allocated_bytes},
        {"metadata_bytes", stats.metadata_bytes},
        {"young_pauses", stats.young_pauses},
        {"mixed_pauses", stats.mixed_pauses},
        {"full_pauses", stats.full_pauses},
        {"concurrent_cycles", stats.concurrent_cycles},
        {"pauses", stats.pauses},
        {"missed_pauses", stats.missed_pauses},
        {"pause_target_ns", stats.pause_target_ns},
        {"pause_p50_ns", lull_delay_quantile_ns(LULL_DELAY_PAUSE, 0.5)},
        {"pause_p99_ns", lull_delay_quantile_ns(LULL_DELAY_PAUSE, 0.99)},
        {"longest_pause_ns", stats.longest_pause_ns},
        {"total_pause_ns", stats.total_pause_ns},
        {"total_stall_ns", stats.total_stall_ns},
    };
    char lines[2048]; /* under 64 bytes a line */
    int length = sprintf(lines, "# lull\r\n");
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        length += sprintf(lines + length, "%s:%" PRIu64 "\r\n", figures[i].name, figures[i].value);
    for (unsigned limit = 125; limit <= 16000; limit *= 2)
        length += sprintf(lines + length, "pauses_within_%uus:%" PRIu64 "\r\n", limit,
                          lull_delays_within(LULL_DELAY_PAUSE, limit * 1000ULL));
    reply_text(out, (text){lines, (size_t)length});
}

/* redis-benchmark asks whether the server saves to disk. */
static inline void config(buffer *out, const text *arguments, size_t count)
{
    (void)count;
    if (!text_is(arguments[1], "GET"))
        reply(out, "-ERR CONFIG has only GET\r\n");
    else if (text_is(arguments[2], "save"))
        reply(out, "*2\r\n$4\r\nsave\r\n$0\r\n\r\n");
    else
        reply(out, text_is(arguments[2], "appendonly") ? "*2\r\n$10\r\nappendonly\r\n$2\r\nno\r\n" : "*0\r\n");
}

static inline void execute(buffer *out, const text *arguments, size_t count)
{
    static const struct {
        const char *name;
        void (*run)(buffer *out, const text *arguments, size_t count);
        size_t least, most;
    } commands[] = {
        {"GET", get, 2, 2},       {"SET", set, 3, MOST_ARGUMENTS},
        {"INCR", incr, 2, 2},     {"DEL", del, 2, MOST_ARGUMENTS},
        {"PING", ping, 1, 2},     {"ECHO", ping, 2, 2},
        {"DBSIZE", dbsize, 1, 1}, {"INFO", info, 1, 2},
        {"CONFIG", config, 3, 3}, {"BGSAVE", bgsave, 1, 1},
        {"LULL", diagnose, 2, 3},
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (!text_is(arguments[0], commands[i].name))
            continue;
        if (count < commands[i].least || count > commands[i].most)
            reply(out, "-ERR wrong number of arguments\r\n");
        else
            commands[i].run(out, arguments, count);
        return;
    }
    reply(out, "-ERR unknown command; try GET, SET, INCR, DEL, PING, ECHO, DBSIZE, INFO, BGSAVE, LULL or QUIT\r\n");
}

#endif
