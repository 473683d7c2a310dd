/* /proc/self/cgroup names the process's group in each hierarchy. /proc/self/mountinfo says where a hierarchy is
 * mounted, and which of its groups is at the top of that mount. A limit on any group from there down applies. */
#include "support/container.h"

#include "support/basics.h"
#include "support/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct search {
    const char *root;
    container_limits limits;
    const char *controllers, *group; /* of the hierarchy at hand; version 2 has no controllers in its name */
} search;

typedef void line_reader(void *context, char *line);

static void read_lines(const char *folder, const char *name, line_reader *read, void *context)
{
    char *path, *line = NULL;
    if (asprintf(&path, "%s/%s", folder, name) < 0)
        return;
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        read(context, line);
    }
    free(line);
    fclose(file);
}

/* Takes the next word. 0 unless it is a positive number: "max" and "-1" both stand for no limit. */
static uint64_t take_number(char **rest)
{
    const char *word = strsep(rest, " ");
    return word && !word[strspn(word, "0123456789")] ? strtoull(word, NULL, 10) : 0;
}

static void read_number(void *number, char *line)
{
    *(uint64_t *)number = take_number(&line);
}

static void read_memory_limit(void *context, char *line)
{
    container_limits *limits = context;
    uint64_t bytes = take_number(&line);
    if (bytes)
        limits->memory_bytes = MIN(limits->memory_bytes, bytes);
}

/* This figure also covers parents above the mount, which cannot be read. */
static void read_memory_figure(void *limits, char *line)
{
    if (strcmp(strsep(&line, " "), "hierarchical_memory_limit") == 0)
        read_memory_limit(limits, line);
}

static void limit_processors(container_limits *limits, uint64_t quota, uint64_t period)
{
    if (quota && period)
        limits->processors = MIN(limits->processors, (quota - 1) / period + 1);
}

static void read_quota_and_period(void *limits, char *line)
{
    uint64_t quota = take_number(&line);
    limit_processors(limits, quota, take_number(&line));
}

static bool list_has(const char *list, const char *item)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(item) && memcmp(list, item, length) == 0)
            return true;
    }
    return false;
}

static void read_group(search *self, const char *folder)
{
    if (!*self->controllers) {
        read_lines(folder, "memory.max", read_memory_limit, &self->limits);
        read_lines(folder, "memory.high", read_memory_limit, &self->limits); /* above it the kernel throttles */
        read_lines(folder, "cpu.max", read_quota_and_period, &self->limits);
    }
    if (list_has(self->controllers, "memory")) {
        read_lines(folder, "memory.limit_in_bytes", read_memory_limit, &self->limits);
        read_lines(folder, "memory.stat", read_memory_figure, &self->limits);
    }
    if (list_has(self->controllers, "cpu")) {
        uint64_t quota = 0, period = 0;
        read_lines(folder, "cpu.cfs_quota_us", read_number, &quota);
        read_lines(folder, "cpu.cfs_period_us", read_number, &period);
        limit_processors(&self->limits, quota, period);
    }
}

/* In mountinfo a space, tab, newline or backslash in a path is a backslash and three octal digits. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; to++) {
        bool escaped = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(escaped ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0') : *from);
        from += escaped ? 4 : 1;
    }
    *to = '\0';
    return path;
}

static bool starts_with_folder(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

/* The path from `top` down to the group, or null if it is elsewhere. A group outside the process's namespace starts
 * with "/..". */
static const char *path_below(const char *group, const char *top)
{
    top += strcmp(top, "/") == 0;
    if (!starts_with_folder(group, top) || starts_with_folder(group + strlen(top), "/.."))
        return NULL;
    return group + strlen(top);
}

static bool mounts_the_hierarchy(const search *self, const char *type, const char *options)
{
    if (!*self->controllers)
        return strcmp(type, "cgroup2") == 0;
    return strcmp(type, "cgroup") == 0 && list_has(options, list_has(self->controllers, "cpu") ? "cpu" : "memory");
}

/* "id parent device top mount-point options [tags...] - type source options" */
static void read_mount(void *context, char *line)
{
    search *self = context;
    char *type = strstr(line, " - ");
    if (!type)
        return;
    *type = '\0';
    char *rest = type + strlen(" - "), *fields[5];
    type = strsep(&rest, " ");
    strsep(&rest, " ");
    for (size_t i = 0; i < 5; i++)
        fields[i] = strsep(&line, " ");
    if (!rest || !fields[4] || !mounts_the_hierarchy(self, type, rest))
        return;
    const char *below = path_below(self->group, unescape(fields[3]));
    char *folder;
    if (!below || asprintf(&folder, "%s%s%s", self->root, unescape(fields[4]), below) < 0)
        return;
    char *below_top = folder + strlen(folder) - strlen(below);
    for (char *end = strchr(folder, '\0'); end; end = strrchr(below_top, '/')) {
        *end = '\0';
        read_group(self, folder);
    }
    free(folder);
}

/* "id:controllers:group"; the group may have colons of its own. */
static void read_membership(void *context, char *line)
{
    search *self = context;
    strsep(&line, ":");
    self->controllers = strsep(&line, ":");
    self->group = line;
    if (line && (!*self->controllers || list_has(self->controllers, "memory") || list_has(self->controllers, "cpu")))
        read_lines(self->root, "proc/self/mountinfo", read_mount, self);
}

container_limits container_read_limits(const char *root)
{
    KEEP_ERRNO;
    search self = {.root = root, .limits = {NO_LIMIT, NO_LIMIT}};
    read_lines(root, "proc/self/cgroup", read_membership, &self);
    return self.limits;
}

static uint64_t resource_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : NO_LIMIT;
}

/* "CommitLimit:    1234 kB" */
static void read_commit_limit(void *context, char *line)
{
    uint64_t *bytes = context;
    uint64_t kib = strcmp(strsep(&line, ":"), "CommitLimit") == 0 && line ? strtoull(line, NULL, 10) : 0;
    if (kib)
        *bytes = MIN(*bytes, kib * KIB);
}

process_limits container_read_process_limits(const char *root)
{
    KEEP_ERRNO;
    process_limits limits = {resource_limit(RLIMIT_DATA), resource_limit(RLIMIT_AS)};
    uint64_t overcommit_mode = 0, mapped_pages = 0;
    read_lines(root, "proc/sys/vm/overcommit_memory", read_number, &overcommit_mode);
    if (overcommit_mode == 2)
        read_lines(root, "proc/meminfo", read_commit_limit, &limits.writable_bytes);
    if (limits.address_bytes != NO_LIMIT)
        read_lines(root, "proc/self/statm", read_number, &mapped_pages);
    limits.address_bytes = MAX(less_or_zero(limits.address_bytes, mapped_pages * (uint64_t)getpagesize()), 1);
    return limits;
}
