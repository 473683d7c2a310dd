/* The buffer is a ring with one producer at a time and one consumer, which takes no lock. So an output that blocks
 * holds up only its own thread. */
#include "support/log/writer.h"

#include "support/basics.h"
#include "support/event_count.h"
#include "support/log/file.h"
#include "support/log/format.h"
#include "support/log/header.h"
#include "support/mapping.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(LOG_LINE_BYTES <= PIPE_BUF, "a chunk holds at least one line");

struct log_writer {
    uint64_t start;
    log_file file; /* the thread's, while there is one */
    struct pollfd writable;
    bool torn;      /* the output took only a part of the last line */
    bool opens_run; /* its first lines will be the header itself */
    pthread_t thread;
    bool has_thread, began_as_file;
    _Atomic bool closing;
    _Atomic uint32_t finished;
    _Atomic unsigned decorators, info_tags; /* the latter has a bit for each tag set that it takes at that level */
    _Atomic uint64_t most_files, most_bytes;
    _Atomic uint64_t queued, taken; /* bytes so far */
    _Atomic uint64_t dropped;       /* lines not yet reported */
    /* Whole lines, which a pipe takes in one piece, so that the host's output never lands inside one. */
    char chunk[PIPE_BUF];
    char line[LOG_LINE_BYTES]; /* of the header */
    char ring[LOG_BUFFER_BYTES];
};

static event_count activity;
static _Atomic uint64_t all_dropped;

void log_writers_wake(void)
{
    event_count_signal(&activity, INT_MAX);
}

static bool was_closed_meanwhile(const log_writer *writer)
{
    return !writer->file.standard && descriptor_number(&writer->file.own) < 0;
}

/* The only place where the thread can be cancelled. Returns how many bytes the output took. */
static size_t write_bytes(log_writer *writer, const char *bytes, size_t length)
{
    size_t done = 0;
    while (done < length) {
        writer->writable = (struct pollfd){.fd = log_file_descriptor(&writer->file), .events = POLLOUT};
        if (writer->writable.fd < 0)
            break;
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
        ssize_t written = write(writer->writable.fd, bytes + done, length - done);
        int failure = written < 0 ? errno : 0;
        if (failure == EAGAIN)
            poll(&writer->writable, 1, -1);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
        if (written > 0)
            done += (size_t)written;
        else if (failure != EAGAIN && failure != EINTR && (failure != EBADF || !was_closed_meanwhile(writer)))
            break;
    }
    return done;
}

/* It is stamped like the chunk that follows, so that time does not go back. */
static void write_header_line(log_writer *writer, log_tags tags, const char *message)
{
    if (writer->torn || !(load_relaxed(writer->info_tags) & 1U << tags))
        return;
    unsigned decorators = load_relaxed(writer->decorators);
    log_decorations decorations;
    log_decorate_like(&decorations, decorators, writer->chunk, tags, LOG_INFO);
    size_t length = log_compose(writer->line, &decorations, decorators, &(log_widths){0}, message);
    size_t done = write_bytes(writer, writer->line, length);
    writer->torn = done && done < length;
}

/* A file is empty after a rotation, lull's or another program's, and when it is opened in mid-run or after a fork. */
static void repeat_header_if_empty(log_writer *writer)
{
    struct stat status;
    if (writer->file.standard || !log_header_at(0) || fstat(log_file_descriptor(&writer->file), &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size)
        return;
    write_header_line(writer, LOG_GC, LOG_CONTINUES);
    const log_header_line *line;
    for (unsigned index = 0; (line = log_header_at(index)); index++)
        write_header_line(writer, line->tags, line->message);
}

/* Ends a torn line. False if the output still takes nothing. */
static bool mend(log_writer *writer)
{
    writer->torn = writer->torn && !write_bytes(writer, "\n", 1);
    return !writer->torn;
}

static size_t write_chunk(log_writer *writer, size_t length)
{
    if (!mend(writer))
        return 0;
    log_file_make_room(&writer->file,
                       (log_rotation){load_relaxed(writer->most_files), load_relaxed(writer->most_bytes)});
    if (!writer->opens_run)
        repeat_header_if_empty(writer);
    writer->opens_run = false;
    if (!mend(writer))
        return 0;
    size_t done = write_bytes(writer, writer->chunk, length);
    writer->torn = done && writer->chunk[done - 1] != '\n';
    return done;
}

static size_t before_wrap(uint64_t position, size_t length)
{
    size_t room = LOG_BUFFER_BYTES - position % LOG_BUFFER_BYTES;
    return length < room ? length : room;
}

static size_t take_chunk(log_writer *writer)
{
    /* relaxed: this thread's own. acquire: pairs with log_writer_put's release of the bytes. */
    uint64_t taken = atomic_load_explicit(&writer->taken, memory_order_relaxed);
    size_t length = atomic_load_explicit(&writer->queued, memory_order_acquire) - taken;
    if (length > sizeof writer->chunk)
        length = sizeof writer->chunk;
    size_t first = before_wrap(taken, length);
    memcpy(mempcpy(writer->chunk, writer->ring + taken % LOG_BUFFER_BYTES, first), writer->ring, length - first);
    while (length && writer->chunk[length - 1] != '\n')
        length--;
    /* release: the bytes are copied before the producer may overwrite them. */
    atomic_store_explicit(&writer->taken, taken + length, memory_order_release);
    return length;
}

static void count_dropped(log_writer *writer)
{
    add_relaxed(writer->dropped, 1);
    add_relaxed(all_dropped, 1);
}

uint64_t log_lines_dropped(void)
{
    return load_relaxed(all_dropped);
}

__attribute__((noinline)) static size_t compose_report(log_writer *writer, uint64_t dropped)
{
    char message[128];
    snprintf(message, sizeof message, "Dropped %" PRIu64 " log lines: the output was too slow or failed", dropped);
    unsigned decorators = load_relaxed(writer->decorators);
    log_decorations decorations;
    log_decorate(&decorations, decorators, writer->start, os_now(), LOG_GC_LULL, LOG_WARNING);
    return log_compose(writer->chunk, &decorations, decorators, &(log_widths){0}, message);
}

static void drain(log_writer *writer)
{
    for (size_t length; (length = take_chunk(writer)) != 0;)
        for (size_t i = write_chunk(writer, length); i < length; i++)
            if (writer->chunk[i] == '\n')
                count_dropped(writer);

    uint64_t dropped = exchange_relaxed(writer->dropped, 0); /* only a count */
    if (dropped) {
        size_t length = compose_report(writer, dropped);
        if (write_chunk(writer, length) < length)
            add_relaxed(writer->dropped, dropped);
    }
}

static void *run(void *argument)
{
    log_writer *writer = argument;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    log_file_follow_process(&writer->file,
                            (log_rotation){load_relaxed(writer->most_files), load_relaxed(writer->most_bytes)});
    for (;;) {
        uint32_t seen = event_count_read(&activity);
        /* acquire: pairs with log_writer_free, so that the last drain sees every line. */
        bool closing = atomic_load_explicit(&writer->closing, memory_order_acquire);
        drain(writer);
        if (closing)
            break;
        event_count_wait(&activity, seen, OS_FOREVER);
    }
    /* relaxed: the join orders the rest. */
    atomic_store_explicit(&writer->finished, 1, memory_order_relaxed);
    os_wake(&writer->finished, 1);
    return NULL;
}

static bool ensure_thread(log_writer *writer)
{
    if (!writer->has_thread)
        writer->has_thread = os_thread_start(&writer->thread, "lull-log", run, writer);
    return writer->has_thread;
}

void log_writer_adjust(log_writer *writer, const log_output_settings *settings)
{
    unsigned info_tags = 0;
    for (log_tags tags = 0; tags < LOG_TAG_SETS; tags++)
        info_tags |= (unsigned)(settings->levels[tags] >= LOG_INFO) << tags;
    store_relaxed(writer->info_tags, info_tags);
    store_relaxed(writer->decorators, settings->decorators);
    store_relaxed(writer->most_files, settings->rotation.files);
    store_relaxed(writer->most_bytes, settings->rotation.bytes);
}

log_writer *log_writer_new(const log_output_settings *settings, uint64_t start, time_t date)
{
    log_writer *writer = mapping_new(sizeof *writer, "the log's buffer");
    if (!writer)
        return NULL;
    writer->start = start;
    writer->opens_run = !log_header_at(0);
    if (log_file_open(&writer->file, settings, date)) {
        struct stat status;
        writer->began_as_file = fstat(log_file_descriptor(&writer->file), &status) == 0 && S_ISREG(status.st_mode);
        if (ensure_thread(writer))
            return writer;
        log_file_close(&writer->file);
    }
    mapping_free(writer, sizeof *writer);
    return NULL;
}

static bool finishes_by(log_writer *writer, uint64_t deadline)
{
    while (!atomic_load_explicit(&writer->finished, memory_order_relaxed)) {
        uint64_t now = os_now();
        if (now >= deadline)
            return false;
        os_wait(&writer->finished, 0, deadline - now);
    }
    return true;
}

void log_writer_free(log_writer *writer, uint64_t deadline)
{
    if (writer->has_thread) {
        atomic_store_explicit(&writer->closing, true, memory_order_release);
        log_writers_wake();
        struct stat status;
        int standard = writer->file.standard;
        bool is_file = standard ? fstat(standard, &status) == 0 && S_ISREG(status.st_mode) : writer->began_as_file;
        if (!is_file && !finishes_by(writer, deadline))
            pthread_cancel(writer->thread);
        os_thread_join(writer->thread);
    }
    log_file_close(&writer->file);
    mapping_free(writer, sizeof *writer);
}

void log_writer_put(log_writer *writer, const char *line, size_t length)
{
    /* relaxed: the caller's lock orders producers. acquire and release: they pair with take_chunk. */
    uint64_t queued = atomic_load_explicit(&writer->queued, memory_order_relaxed);
    uint64_t taken = atomic_load_explicit(&writer->taken, memory_order_acquire);
    if (queued + length - taken > LOG_BUFFER_BYTES || !ensure_thread(writer)) {
        count_dropped(writer);
        return;
    }
    size_t first = before_wrap(queued, length);
    memcpy(writer->ring + queued % LOG_BUFFER_BYTES, line, first);
    memcpy(writer->ring, line + first, length - first);
    atomic_store_explicit(&writer->queued, queued + length, memory_order_release);
}

void log_writer_after_fork(log_writer *writer)
{
    writer->has_thread = writer->torn = writer->opens_run = false;
    atomic_init(&writer->queued, 0);
    atomic_init(&writer->taken, 0);
    atomic_init(&writer->dropped, 0);
    atomic_init(&activity.sleepers, 0);
}
