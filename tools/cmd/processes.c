#include "processes.h"

#include "runtime/core/command_protocol.h"

#include <dirent.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#define BIT(signal) ((uint64_t)1 << ((signal)-1))

enum { PATH_BYTES = 64, TEXT_BYTES = 4096 };

/* Ends the text with a zero, and returns its length: 0 if the file cannot be read. */
static size_t read_text(const char *path, char text[TEXT_BYTES])
{
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, TEXT_BYTES - 1, file) : 0;
    if (file)
        (void)fclose(file);
    text[length] = '\0';
    return length;
}

/* The next entry whose name is a number, or 0. */
static pid_t next_number(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        long number = strtol(entry->d_name, NULL, 10);
        if (number > 0)
            return (pid_t)number;
    }
    return 0;
}

/* A thread that merely has the name must get no signal. lull's blocks them all, except that the kernel shows the one
 * that it is waiting for as unblocked. */
static bool takes_commands(target *found)
{
    static const uint64_t always_blocked =
        (BIT(32) - 1) & ~(BIT(SIGKILL) | BIT(SIGSTOP) | BIT(SIGSTKFLT) | BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGBUS) |
                          BIT(SIGFPE) | BIT(SIGSEGV) | BIT(COMMAND_SIGNAL));
    char path[PATH_BYTES], line[TEXT_BYTES];
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/comm", (int)found->process, (int)found->thread);
    if (!read_text(path, line) || strcmp(line, COMMAND_THREAD_NAME "\n") != 0)
        return false;
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/status", (int)found->process, (int)found->thread);
    FILE *status = fopen(path, "re");
    if (!status)
        return false;
    uint64_t blocked = 0;
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "State:\t", 7) == 0)
            found->is_stopped = line[7] == 'T' || line[7] == 't';
        else if (strncmp(line, "Uid:\t", 5) == 0 && strchr(line + 5, '\t'))
            found->user = (uid_t)strtoul(strchr(line + 5, '\t'), NULL, 10);
        else if (strncmp(line, "SigBlk:\t", 8) == 0)
            blocked = strtoull(line + 8, NULL, 16);
    }
    (void)fclose(status);
    return (blocked & always_blocked) == always_blocked;
}

bool target_find(target *found, pid_t process)
{
    char path[PATH_BYTES];
    (void)snprintf(path, sizeof path, "/proc/%d/task", (int)process);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    *found = (target){.process = process};
    /* A first thread of that name is the copy that a command has made to look at the heap. */
    while ((found->thread = next_number(threads)) && (found->thread == process || !takes_commands(found)))
        continue;
    closedir(threads);
    return found->thread != 0;
}

void make_printable(char *text, size_t length, bool has_lines)
{
    for (size_t i = 0; i < length; i++)
        if (((unsigned char)text[i] < ' ' || text[i] == 0x7F) && !(has_lines && text[i] == '\n'))
            text[i] = '?';
}

void targets_list(void)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        err(1, "cannot list /proc");
    target found;
    for (pid_t process; (process = next_number(processes));) {
        if (!target_find(&found, process))
            continue;
        char path[PATH_BYTES], text[TEXT_BYTES] = "";
        (void)snprintf(path, sizeof path, "/proc/%d/task/%d/cmdline", (int)process, (int)found.thread);
        size_t length = read_text(path, text);
        for (size_t i = 0; i + 1 < length; i++)
            if (!text[i])
                text[i] = ' ';
        make_printable(text, strlen(text), false);
        printf("%d %s\n", (int)process, text);
    }
    closedir(processes);
}
