#include "files.h"

#include "allocation.h"
#include "page.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* Rotation appends up to three digits. */
enum { MOST_DIGITS = 3, MOST_FILES = 4096 };

static size_t length_without_number(const char *path)
{
    size_t length = strlen(path), end = length;
    while (end && isdigit((unsigned char)path[end - 1]))
        end--;
    return end < length && length - end <= MOST_DIGITS && end > 1 && path[end - 1] == '.' ? end - 1 : length;
}

static bool is_input(const inputs *files, const struct stat *status)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].status.st_dev == status->st_dev && files->items[i].status.st_ino == status->st_ino)
            return true;
    return false;
}

static _Noreturn void refuse(const char *path, log_outcome outcome)
{
    switch (outcome) {
    case LOG_EMPTY:
        errx(1, "%s is empty: run the program with -Xlog:gc*:file=gc.log, and give that file", path);
    case LOG_COMPRESSED:
        errx(1, "%s is compressed: unpack it, or pipe it in, as with zcat gc.log.gz | lull-report -", path);
    case LOG_IS_PAGE:
        errx(1, "%s is a page that lull-report wrote: open it in a browser, or give the log", path);
    case LOG_TOO_LONG:
        errx(1, "with %s, the log passes the limit of %d lines that count: give a part of it", path, MOST_EVENTS);
    case LOG_UNREADABLE:
        err(1, "cannot read %s", path);
    default:
        errx(1, "%s is not a GC log: it has no line like those that -Xlog:gc* writes", path);
    }
}

/* A file that is open elsewhere under another name, as after a rotation just now, is read only once. */
static log_outcome read_file(gc_log *log, inputs *files, const char *path)
{
    bool is_standard = strcmp(path, "-") == 0;
    FILE *stream = is_standard ? stdin : fopen(path, "r");
    struct stat status;
    if (!stream || fstat(fileno(stream), &status) != 0)
        refuse(path, LOG_UNREADABLE);
    log_outcome outcome = LOG_EMPTY;
    if (!is_input(files, &status)) {
        if (files->count == MOST_FILES)
            errx(1, "there are more than %d files: give fewer", MOST_FILES);
        char *name = or_exit(strdup(is_standard ? "standard input" : path));
        *APPEND(files->items, files->count) = (input){name, status};
        outcome =
            log_read(log, stream,
                     (log_file){.path = name,
                                .is_rotated = path[length_without_number(path)],
                                .modified = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9});
        if (outcome == LOG_UNREADABLE || outcome == LOG_TOO_LONG)
            refuse(name, outcome);
        if (outcome == LOG_IS_PAGE)
            files->items[files->count - 1].status.st_ino = 0; /* it may be replaced */
    }
    if (!is_standard)
        fclose(stream);
    return outcome;
}

static void read_rotated(gc_log *log, inputs *files, const char *path)
{
    for (int digits = 1, end = 10; digits <= MOST_DIGITS; digits++, end *= 10) {
        for (int number = 0; number < end; number++) {
            char name[PATH_MAX + 16];
            struct stat status;
            snprintf(name, sizeof name, "%s.%0*d", path, digits, number);
            if (stat(name, &status) != 0 || !S_ISREG(status.st_mode))
                continue;
            log_outcome outcome = read_file(log, files, name);
            if (outcome == LOG_UNSUPPORTED)
                warnx("leaving out %s, which is a log of HotSpot's %s", name, log->unsupported);
            else if (outcome != LOG_READ && outcome != LOG_EMPTY)
                warnx("leaving out %s, which is not a GC log in plain text", name);
        }
    }
}

inputs files_read(gc_log *log, char **paths, size_t count)
{
    inputs files = {0};
    log_outcome first_outcome = LOG_EMPTY;
    for (size_t i = 0; i < count; i++) {
        bool is_standard = strcmp(paths[i], "-") == 0;
        log_outcome outcome = read_file(log, &files, paths[i]);
        /* A file is empty just after rotation, and a wildcard may catch the last page. */
        if (outcome == LOG_FOREIGN || outcome == LOG_COMPRESSED)
            refuse(is_standard ? "standard input" : paths[i], outcome);
        if (outcome == LOG_UNSUPPORTED)
            errx(1, "%s is a log of HotSpot's %s: lull-report reads only G1, CMS, Parallel, ParNew and Serial",
                 is_standard ? "standard input" : paths[i], log->unsupported);
        first_outcome = i ? first_outcome : outcome;
        if (!is_standard && !paths[i][length_without_number(paths[i])])
            read_rotated(log, &files, paths[i]);
    }
    if (!log->piece_count)
        refuse(files.count ? files.items[0].path : "the input", first_outcome);
    return files;
}

void files_free(inputs *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
}

char *files_page_name(const char *log_path)
{
    const char *name = strcmp(log_path, "-") == 0 ? "gc" : basename(log_path);
    size_t length = length_without_number(name);
    if (length > 4 && memcmp(name + length - 4, ".log", 4) == 0)
        length -= 4;
    char *result;
    return or_exit(asprintf(&result, "%.*s.html", (int)length, name) < 0 ? NULL : result);
}

static bool is_page(const char *path)
{
    char start[sizeof PAGE_SIGNATURE] = "";
    FILE *stream = fopen(path, "r");
    bool matches = stream && fread(start, 1, sizeof start - 1, stream) && strcmp(start, PAGE_SIGNATURE) == 0;
    if (stream)
        fclose(stream);
    return matches;
}

static bool write_and_close(FILE *stream, const run *run)
{
    if (!stream)
        return false;
    page_write(stream, run);
    bool failed = ferror(stream);
    return fclose(stream) == 0 && !failed;
}

/* A failure leaves the earlier page as it was. */
static bool replace(const char *path, const run *run)
{
    char *unfinished;
    unfinished = or_exit(asprintf(&unfinished, "%s.%d.unfinished", path, getpid()) < 0 ? NULL : unfinished);
    FILE *stream = fopen(unfinished, "wx");
    bool opened = stream, replaced = write_and_close(stream, run) && rename(unfinished, path) == 0;
    int reason = errno;
    if (opened && !replaced)
        unlink(unfinished);
    free(unfinished);
    errno = reason;
    return replaced;
}

void files_write_page(const char *path, bool is_chosen, const inputs *files, const run *run)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_input(files, &status))
        errx(1, "the page would replace the log %s: choose another --output", path);
    bool exists = lstat(path, &status) == 0, is_regular = exists && S_ISREG(status.st_mode);
    if (exists && !is_chosen && !(is_regular && is_page(path)))
        errx(1, "%s exists and is not a page of lull-report: choose a path with --output", path);
    /* A device, a pipe or a link is written through, not replaced. */
    if (!(exists && !is_regular ? write_and_close(fopen(path, "w"), run) : replace(path, run)))
        err(1, "cannot write %s", path);
}
