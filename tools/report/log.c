#include "log.h"

#include "allocation.h"
#include "text.h"

#include <search.h>
#include <string.h>

/* lull's lines are far shorter. A longer one is somebody else's. */
enum { LINE_BYTES = 4096, BLOCK_BYTES = 16384 };

typedef struct reader {
    gc_log *log;
    log_file file;
    piece *piece;
    bool repeats_header; /* the next start is no new run */
    size_t length;
    char text[LINE_BYTES + 1];
} reader;

static int compare_names(const void *one, const void *other)
{
    return strcmp(one, other);
}

static const char *intern(gc_log *log, const char *name, size_t length)
{
    char text[LINE_BYTES + 1];
    *(char *)mempcpy(text, name, length) = '\0';
    text_make_printable(text);
    char **found = tfind(text, &log->names, compare_names);
    return *(found ? found : (char **)or_exit(tsearch(or_exit(strdup(text)), &log->names, compare_names)));
}

static bool is_landmark(const event *event)
{
    return event->kind == EVENT_PAUSE && event->variety != PAUSE_MARKING;
}

/* A log that was switched on in mid-run has no first line, but its numbers and its uptime begin again. */
static bool begins_run(const piece *current, const event *event)
{
    return event->kind == EVENT_START || (is_landmark(event) && current->has_pauses && event->id <= current->last.id &&
                                          event->clock == UPTIME_CLOCK && event->time + 1 < current->last.time);
}

static void add_line(reader *from, line *line)
{
    gc_log *log = from->log;
    event *event = &line->event;
    if (event->kind == EVENT_UNSUPPORTED)
        log->unsupported = event->name;
    if (event->kind == EVENT_START && from->repeats_header)
        event->kind = EVENT_COLLECTOR;
    from->repeats_header = event->kind == EVENT_CONTINUATION;
    if (!from->piece || begins_run(from->piece, event)) {
        piece fresh = {.file = from->file, .begin = log->event_count, .end = log->event_count};
        fresh.opens_file = !from->piece;
        fresh.has_start = event->kind == EVENT_START;
        *(from->piece = APPEND(log->pieces, log->piece_count)) = fresh;
    }
    piece *current = from->piece;
    if (!current->has_pauses && event->wall)
        current->first.wall = event->wall;
    if (event->wall)
        current->last.wall = event->wall;
    if (is_landmark(event)) {
        moment now = {event->id, event->time, event->wall};
        if (!current->has_pauses)
            current->first = now;
        if (!current->has_pauses || now.id >= current->last.id)
            current->last = now;
        current->has_pauses = true;
    }
    if (event->kind == EVENT_OTHER)
        return;
    if (event->name)
        event->name = intern(log, event->name, line->name_length);
    *APPEND(log->events, log->event_count) = *event;
    current->end = log->event_count;
}

static void end_line(reader *from)
{
    size_t length = from->length;
    from->length = 0;
    if (length == LINE_BYTES)
        return;
    while (length && (from->text[length - 1] == ' ' || from->text[length - 1] == '\t'))
        length--;
    from->text[length] = '\0';
    line line;
    if (line_parse(from->text + strspn(from->text, " \t\xEF\xBB\xBF\xFF\xFE"), &line))
        add_line(from, &line);
}

/* Null bytes are left out: a crash leaves blocks of them, and UTF-16 has one beside each of a log's characters. */
static void add_bytes(reader *from, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            end_line(from);
        else if (bytes[i] && from->length < LINE_BYTES)
            from->text[from->length++] = bytes[i];
    }
}

static log_outcome recognise(const char *bytes, size_t count)
{
    static const char *const compressed[] = {"\x1F\x8B", "BZh", "\xFD\x37zXZ", "\x28\xB5\x2F\xFD", "PK\x03\x04"};
    for (size_t i = 0; i < sizeof compressed / sizeof *compressed; i++)
        if (count >= strlen(compressed[i]) && memcmp(bytes, compressed[i], strlen(compressed[i])) == 0)
            return LOG_COMPRESSED;
    return memmem(bytes, count, PAGE_SIGNATURE, strlen(PAGE_SIGNATURE)) == bytes ? LOG_IS_PAGE : LOG_READ;
}

static log_outcome read_stream(gc_log *log, FILE *stream, log_file file)
{
    reader from = {.log = log, .file = file};
    char block[BLOCK_BYTES];
    size_t total = 0;
    for (size_t count; (count = fread(block, 1, sizeof block, stream)); total += count) {
        log_outcome outcome = total ? LOG_READ : recognise(block, count);
        if (outcome != LOG_READ)
            return outcome;
        add_bytes(&from, block, count);
        if (log->unsupported)
            return LOG_UNSUPPORTED;
        if (log->event_count > MOST_EVENTS)
            return LOG_TOO_LONG;
        if (!from.piece && total > (size_t)MOST_FOREIGN_MEGABYTES << 20)
            return LOG_FOREIGN;
    }
    if (ferror(stream))
        return LOG_UNREADABLE;
    size_t events = log->event_count;
    bool lacks_newline = from.length;
    end_line(&from);
    if (log->unsupported)
        return LOG_UNSUPPORTED;
    if (!from.piece)
        return total ? LOG_FOREIGN : LOG_EMPTY;
    from.piece->closes_file = true;
    from.piece->file.is_cut_off = lacks_newline && log->event_count == events;
    return LOG_READ;
}

log_outcome log_read(gc_log *log, FILE *stream, log_file file)
{
    size_t events = log->event_count, pieces = log->piece_count;
    log->unsupported = NULL;
    log_outcome outcome = read_stream(log, stream, file);
    if (outcome == LOG_UNSUPPORTED) {
        log->event_count = events;
        log->piece_count = pieces;
    }
    return outcome;
}

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

/* The file that is still being written comes first. Within a file, later is later. */
static int latest_first(const void *one, const void *other)
{
    const piece *a = *(piece *const *)one, *b = *(piece *const *)other;
    int order = COMPARE(a->file.is_rotated, b->file.is_rotated);
    order = order ? order : COMPARE(b->last.wall, a->last.wall);
    order = order ? order : COMPARE(b->file.modified, a->file.modified);
    return order ? order : COMPARE(b, a);
}

static bool may_continue(const piece *earlier, const piece *later)
{
    /* Two files that are being written belong to two programs. */
    if (earlier->later || earlier->file.path == later->file.path || !earlier->closes_file)
        return false;
    if (!later->has_pauses)
        return earlier->file.is_rotated && !later->file.is_rotated;
    if (!earlier->has_pauses)
        return earlier->has_start && earlier->file.is_rotated && later->first.id <= 1;
    bool in_order = earlier->last.id < later->first.id && earlier->last.time <= later->first.time;
    return in_order && (earlier->file.is_rotated || earlier->last.id + 2 >= later->first.id);
}

/* Whether `one` is more likely than `other` to have been written just before `later`. */
static bool is_closer(piece *one, piece *other, const piece *later)
{
    if (later->has_pauses && one->last.id != other->last.id)
        return one->last.id > other->last.id;
    if (later->has_pauses && one->last.time != other->last.time)
        return one->last.time > other->last.time;
    return latest_first(&one, &other) < 0;
}

static int highest_number_first(const void *one, const void *other)
{
    const piece *a = *(piece *const *)one, *b = *(piece *const *)other;
    return COMPARE(b->first.id, a->first.id);
}

/* `ends` has the last piece of each file. */
static void join(piece *later, piece **ends, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (may_continue(ends[i], later) && (!later->earlier || is_closer(ends[i], later->earlier, later)))
            later->earlier = ends[i];
    if (later->earlier)
        later->earlier->later = later;
}

piece **log_runs(gc_log *log, size_t *count)
{
    piece **ends = NEW_ARRAY(piece *, log->piece_count), **sequels = NEW_ARRAY(piece *, log->piece_count);
    size_t end_count = 0, sequel_count = 0;
    for (size_t i = 0; i < log->piece_count; i++) {
        piece *each = &log->pieces[i];
        if (each->closes_file)
            ends[end_count++] = each;
        if (each->opens_file && !each->has_start)
            sequels[sequel_count++] = each;
    }
    /* Those without pauses come last, and take the end of a run that the others have put together. */
    qsort(sequels, sequel_count, sizeof *sequels, highest_number_first);
    for (size_t i = 0; i < sequel_count; i++)
        join(sequels[i], ends, end_count);
    free(sequels);

    piece **runs = ends;
    *count = 0;
    for (size_t i = 0; i < log->piece_count; i++)
        if (!log->pieces[i].later)
            runs[(*count)++] = &log->pieces[i];
    qsort(runs, *count, sizeof *runs, latest_first);
    for (size_t i = 0; i < *count; i++)
        while (runs[i]->earlier)
            runs[i] = runs[i]->earlier;
    return runs;
}

void log_free(gc_log *log)
{
    tdestroy(log->names, free);
    free(log->events);
    free(log->pieces);
}
