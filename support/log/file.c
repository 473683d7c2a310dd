#include "support/log/file.h"

#include "support/error.h"
#include "support/os.h"
#include "support/path.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EARLIER_PATH_BYTES = PATH_MAX + 32 };

static int open_path(const char *path, int flags)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a reader. */
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags, 0666);
}

/* A path such as /dev/fd/5 leads to whatever has that number now; only 0 to 2 keep their roles. Sets errno. */
static bool names_a_descriptor(const char *path)
{
    const char *number = strstr(path, "/fd/");
    errno = EBADF;
    return number && strtol(number + strlen("/fd/"), NULL, 10) > STDERR_FILENO &&
           (strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0);
}

/* 0 if the name is free, UINT64_MAX if it is not to be replaced, and otherwise the time of its last change. */
static uint64_t name_earlier(char name[EARLIER_PATH_BYTES], const log_file *file, uint64_t number, uint64_t files)
{
    int digits = files > 100 ? 3 : files > 10 ? 2 : 1;
    (void)snprintf(name, EARLIER_PATH_BYTES, "%s.%0*" PRIu64, file->path, digits, number);
    struct stat status;
    if (lstat(name, &status) != 0)
        return 0;
    return S_ISREG(status.st_mode) ? (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec + 1
                                   : UINT64_MAX;
}

/* Renames the file to a free one of its numbered names, or else over the oldest. The search starts after the last
 * choice, because files written within one tick of the clock have the same time. */
static bool move_aside(log_file *file, uint64_t files)
{
    char name[EARLIER_PATH_BYTES];
    uint64_t chosen = 0, oldest = UINT64_MAX;
    for (uint64_t step = 0; step < files && oldest; step++) {
        uint64_t number = (file->next_number + step) % files, changed = name_earlier(name, file, number, files);
        if (changed < oldest) {
            chosen = number;
            oldest = changed;
        }
    }
    file->next_number = chosen + 1;
    return name_earlier(name, file, chosen, files) != UINT64_MAX && rename(file->path, name) == 0;
}

/* Keeps an earlier log under another name or, without rotation, empties it. */
static int open_afresh(log_file *file, log_rotation rotation)
{
    struct stat status;
    bool has_lines = lstat(file->path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
    if (has_lines && rotation.files)
        move_aside(file, rotation.files);
    return open_path(file->path, has_lines && !rotation.files ? O_TRUNC : 0);
}

bool log_file_open(log_file *file, const log_output_settings *settings, time_t date)
{
    if (settings->destination != LOG_TO_FILE) {
        file->standard = settings->destination == LOG_TO_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
        return true;
    }
    file->process = getpid();
    file->date = date;
    memcpy(file->pattern, settings->path, sizeof file->pattern);
    if (!getcwd(file->folder, sizeof file->folder) || access(file->folder, X_OK) != 0)
        file->folder[0] = '\0';
    if (path_expand(file->path, file->folder, file->pattern, date) &&
        descriptor_keep(&file->own, open_afresh(file, settings->rotation)))
        return true;
    if (errno == ENXIO)
        return error_set("Could not open the log file '%.300s': nothing reads it. Start the reader first.",
                         file->pattern);
    return error_set("Could not open the log file '%.300s' (%m): give -Xlog a path that can be written.",
                     file->pattern);
}

void log_file_close(log_file *file)
{
    descriptor_close(&file->own);
}

static bool switch_to(log_file *file, int number)
{
    descriptor next, last = file->own;
    if (!descriptor_keep(&next, number))
        return false;
    file->own = next;
    descriptor_close(&last);
    return true;
}

int log_file_descriptor(log_file *file)
{
    int number = file->standard ? file->standard : descriptor_number(&file->own);
    if (number >= 0)
        return number;
    if (!names_a_descriptor(file->path) && switch_to(file, open_path(file->path, 0)))
        return file->own.number;
    if (!file->has_warned_of_loss)
        error_warn("the program has closed the log '%.300s', and it cannot be opened again (%m): lines are dropped",
                   file->pattern);
    file->has_warned_of_loss = true;
    return -1;
}

void log_file_make_room(log_file *file, log_rotation rotation)
{
    struct stat own, named;
    if (file->standard || !rotation.files || !rotation.bytes || fstat(log_file_descriptor(file), &own) != 0 ||
        !S_ISREG(own.st_mode) || (uint64_t)own.st_size < rotation.bytes + file->excused_bytes)
        return;
    /* Another process that writes this log may have moved it already. A link, such as /dev/stdout, is not rotated. */
    bool exists = lstat(file->path, &named) == 0;
    bool is_own = exists && named.st_dev == own.st_dev && named.st_ino == own.st_ino;
    bool rotates = !exists || S_ISREG(named.st_mode);
    errno = EEXIST; /* if every numbered name is something else than a file */
    bool rotated =
        rotates && (!is_own || move_aside(file, rotation.files)) && switch_to(file, open_path(file->path, 0));
    file->excused_bytes = rotated ? 0 : (uint64_t)own.st_size;
    if (rotates && !rotated && !file->has_warned_of_rotation) {
        error_warn("could not rotate the log '%.300s' (%m): it grows past its filesize until its folder can be written",
                   file->pattern);
        file->has_warned_of_rotation = true;
    }
}

void log_file_follow_process(log_file *file, log_rotation rotation)
{
    if (file->standard || file->process == getpid() || !strstr(file->pattern, "%p"))
        return;
    file->process = getpid();
    file->next_number = file->excused_bytes = 0;
    if (path_expand(file->path, file->folder, file->pattern, file->date))
        switch_to(file, open_afresh(file, rotation));
}
