/* `lines_lock` guards the current outputs and makes their producers take turns. Its holder only copies bytes, so
 * logging never waits for an output. `change_lock` lets one log_open or log_close run at a time: it prepares the new
 * outputs aside, swaps them in under `lines_lock`, and only then retires the old ones, which nobody can reach. */
#include "support/log/log.h"

#include "support/assert.h"
#include "support/log/format.h"
#include "support/log/header.h"
#include "support/log/writer.h"
#include "support/os.h"
#include "support/reentry.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 2 };

typedef struct output {
    log_output_settings settings;
    log_writer *writer;
    log_widths widths;
} output;

typedef struct output_set {
    unsigned count;
    output outputs[LOG_OUTPUTS];
} output_set;

_Atomic uint8_t log_levels[LOG_TAG_SETS];

static pthread_mutex_t change_lock = PTHREAD_MUTEX_INITIALIZER, lines_lock = PTHREAD_MUTEX_INITIALIZER;
static output_set current;
/* relaxed, both: log_line reads them before it takes the lock, and checks them again under it. */
static _Atomic unsigned decorators_in_use;
static _Atomic uint64_t start; /* 0 while closed */
static time_t start_date;

/* What the calls below leave as they found it. */
typedef struct caller_state {
    int error_number, cancel_state;
} caller_state;

static caller_state enter(void)
{
    caller_state saved = {.error_number = errno};
    reentry_forbid();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
    return saved;
}

static void leave(caller_state saved)
{
    pthread_setcancelstate(saved.cancel_state, NULL);
    reentry_allow();
    errno = saved.error_number;
}

static const output *find(const output_set *set, const log_output_settings *settings)
{
    for (const output *each = set->outputs; each < set->outputs + set->count; each++)
        if (each->settings.destination == settings->destination && strcmp(each->settings.path, settings->path) == 0)
            return each;
    return NULL;
}

static bool open_output(output *result, const log_output_settings *settings, uint64_t since)
{
    const output *kept = find(&current, settings);
    *result =
        (output){.settings = *settings, .writer = kept ? kept->writer : log_writer_new(settings, since, start_date)};
    return result->writer != NULL;
}

/* Closes those of `set` that are not current. */
static void retire(const output_set *set)
{
    uint64_t deadline = os_now() + PATIENCE_SECONDS * SECOND;
    for (const output *each = set->outputs; each < set->outputs + set->count; each++)
        if (!find(&current, &each->settings))
            log_writer_free(each->writer, deadline);
}

static void publish_filters(void)
{
    unsigned decorators = 0;
    for (log_tags tags = 0; tags < LOG_TAG_SETS; tags++) {
        uint8_t level = LOG_OFF;
        for (const output *each = current.outputs; each < current.outputs + current.count; each++) {
            decorators |= each->settings.decorators;
            if (each->settings.levels[tags] > level)
                level = each->settings.levels[tags];
        }
        atomic_store_explicit(&log_levels[tags], level, memory_order_relaxed);
    }
    atomic_store_explicit(&decorators_in_use, decorators, memory_order_relaxed);
}

/* Makes `set` current, and leaves the earlier outputs in it. */
static void swap_in(output_set *set, uint64_t since)
{
    pthread_mutex_lock(&lines_lock);
    for (output *each = set->outputs; each < set->outputs + set->count; each++) {
        const output *kept = find(&current, &each->settings);
        if (kept)
            each->widths = kept->widths;
        log_writer_adjust(each->writer, &each->settings);
    }
    output_set earlier = current;
    current = *set;
    *set = earlier;
    atomic_store_explicit(&start, since, memory_order_relaxed);
    publish_filters();
    pthread_mutex_unlock(&lines_lock);
}

void log_before_fork(void)
{
    pthread_mutex_lock(&lines_lock);
}

void log_after_fork_in_parent(void)
{
    pthread_mutex_unlock(&lines_lock);
}

void log_after_fork_in_child(void)
{
    for (unsigned i = 0; i < current.count; i++)
        log_writer_after_fork(current.outputs[i].writer);
    pthread_mutex_init(&change_lock, NULL);
    pthread_mutex_unlock(&lines_lock);
}

bool log_open(const log_settings *settings)
{
    caller_state saved = enter();
    pthread_mutex_lock(&change_lock);
    uint64_t since = atomic_load_explicit(&start, memory_order_relaxed);
    if (!since) {
        since = os_now();
        start_date = time(NULL);
    }
    output_set set = {0};
    while (set.count < settings->count && open_output(&set.outputs[set.count], &settings->outputs[set.count], since))
        set.count++;
    bool opened = set.count == settings->count;
    if (opened)
        swap_in(&set, since);
    retire(&set);
    pthread_mutex_unlock(&change_lock);
    leave(saved);
    return opened;
}

void log_close(void)
{
    caller_state saved = enter();
    pthread_mutex_lock(&change_lock);
    output_set set = {0};
    swap_in(&set, 0);
    retire(&set);
    log_header_clear();
    pthread_mutex_unlock(&change_lock);
    leave(saved);
}

static bool comes_free(pthread_mutex_t *lock)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 2 * PATIENCE_SECONDS;
    return pthread_mutex_timedlock(lock, &deadline) == 0 && pthread_mutex_unlock(lock) == 0;
}

/* A signal handler that calls exit may have interrupted the holder of a lock. */
__attribute__((destructor)) static void close_at_exit(void)
{
    if (comes_free(&change_lock) && comes_free(&lines_lock))
        log_close();
}

/* Returns false if the outputs changed so that the line needs other decorations. */
static bool deliver(uint64_t when, log_tags tags, log_level level, const char *message)
{
    unsigned decorators = atomic_load_explicit(&decorators_in_use, memory_order_relaxed);
    uint64_t since = atomic_load_explicit(&start, memory_order_relaxed);
    log_decorations decorations;
    log_decorate(&decorations, decorators, since, when, tags, level);

    pthread_mutex_lock(&lines_lock);
    bool unchanged = decorators == atomic_load_explicit(&decorators_in_use, memory_order_relaxed) &&
                     since == atomic_load_explicit(&start, memory_order_relaxed);
    for (output *each = current.outputs; unchanged && each < current.outputs + current.count; each++) {
        if (level <= each->settings.levels[tags]) {
            char line[LOG_LINE_BYTES];
            size_t length = log_compose(line, &decorations, each->settings.decorators, &each->widths, message);
            log_writer_put(each->writer, line, length);
        }
    }
    pthread_mutex_unlock(&lines_lock);
    return unchanged;
}

__attribute__((format(printf, 4, 0))) static void write_line(uint64_t when, log_tags tags, log_level level,
                                                             const char *format, va_list arguments)
{
    caller_state saved = enter();

    char message[LOG_MESSAGE_BYTES];
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* a constant: this cannot fail or allocate */
    locale_t hosts = uselocale(plain);
    vsnprintf(message, sizeof message, format, arguments);
    uselocale(hosts);
    freelocale(plain);

    while (!deliver(when, tags, level, message))
        continue;
    log_writers_wake();
    leave(saved);
}

void log_line(log_tags tags, log_level level, const char *format, ...)
{
    ASSERT_NOT_IN(WORLD_STOPPED);
    if (!log_enabled(tags, level))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(os_now(), tags, level, format, arguments);
    va_end(arguments);
}

void log_line_at(uint64_t when, log_tags tags, log_level level, const char *format, ...)
{
    ASSERT_NOT_IN(WORLD_STOPPED);
    if (!log_enabled(tags, level))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(when, tags, level, format, arguments);
    va_end(arguments);
}

void log_header(log_tags tags, const char *format, ...)
{
    char message[LOG_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_header_add(tags, message);
    log_line(tags, LOG_INFO, "%s", message);
}
