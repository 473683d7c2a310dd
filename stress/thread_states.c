/* What the threads of a hung child are doing, read from outside it. */
#include "supervisor.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>

enum { LINE_BYTES = 512 };

const worker *worker_on_thread(const trial *plan, const record *shared, pid_t thread_id)
{
    for (unsigned index = 0; index <= plan->threads; index++)
        if (__atomic_load_n(&shared->workers[index].thread_id, __ATOMIC_RELAXED) == thread_id)
            return &shared->workers[index];
    return NULL;
}

/* The rest of the first line that starts with `key`, in one of a thread's files under /proc. */
static const char *read_fact(pid_t child, pid_t thread_id, const char *file_name, const char *key,
                             char line[LINE_BYTES])
{
    snprintf(line, LINE_BYTES, "/proc/%d/task/%d/%s", child, thread_id, file_name);
    FILE *file = fopen(line, "re");
    if (!file)
        return "?";
    bool found = false;
    while (!found && fgets(line, LINE_BYTES, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return found ? line + strlen(key) : "?";
}

static void describe_thread(FILE *out, pid_t child, pid_t thread_id, const worker *owner)
{
    char line[LINE_BYTES];
    fprintf(out, "\n  %d %-15s", thread_id, read_fact(child, thread_id, "comm", "", line));
    fprintf(out, " %s", read_fact(child, thread_id, "status", "State:\t", line));
    const char *channel = read_fact(child, thread_id, "wchan", "", line);
    if (strcmp(channel, "0") != 0)
        fprintf(out, " in %s", channel);
    if (owner)
        fprintf(out, "; %s, after %" PRIu64 " operations", __atomic_load_n(&owner->activity, __ATOMIC_RELAXED),
                __atomic_load_n(&owner->operations, __ATOMIC_RELAXED));
}

void describe_threads(FILE *out, pid_t child, const trial *plan, const record *shared)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", child);
    DIR *tasks = opendir(path);
    if (!tasks) {
        fprintf(out, "\n  cannot list %s: %m", path);
        return;
    }
    for (const struct dirent *entry = readdir(tasks); entry; entry = readdir(tasks)) {
        pid_t thread_id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread_id > 0)
            describe_thread(out, child, thread_id, worker_on_thread(plan, shared, thread_id));
    }
    closedir(tasks);
}
