/* The heap dump's file. It is written under a temporary name, and gets its own only when it is whole. */
#include "runtime/diagnostics/heap_dump.h"
#include "collectors/inspection/dump.h"
#include "runtime/core/visit.h"
#include "runtime/diagnostics/operations.h"
#include "support/descriptor.h"
#include "support/log/log.h"
#include "support/path.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED ".unfinished-XXXXXX"

enum { NAME_BYTES = 64 };
enum { NOT_BEGUN, WRITING, OVER }; /* the dump for running out of memory */

typedef struct dumping {
    const char *pattern;
    char path[PATH_MAX + NAME_BYTES];
} dumping;

static bool refuse(const dumping *job)
{
    return error_set("Could not write the heap dump '%.300s' (%m): choose another path.", job->path);
}

/* `named` counts the dumps that lull has named. */
static bool choose_path(const collector *gc, dumping *job, _Atomic uint32_t *named)
{
    const char *pattern = job->pattern ? job->pattern : gc->options.heap_dump_path;
    if (job->pattern && !*pattern)
        return error_set("lull_heap_dump needs a path or NULL, not an empty text.");
    if (!path_expand(job->path, "", *pattern ? pattern : ".", time(NULL)))
        return refuse(job);
    struct stat found;
    if (stat(job->path, &found) == 0 && S_ISDIR(found.st_mode)) {
        char *end = strchr(job->path, '\0');
        end += sprintf(end, "%slull_pid%d", end[-1] == '/' ? "" : "/", (int)getpid());
        unsigned earlier = add_relaxed(*named, 1);
        if (earlier)
            end += sprintf(end, ".%u", earlier);
        stpcpy(end, ".heapsnapshot");
    }
    if (lstat(job->path, &found) == 0)
        errno = EEXIST;
    return errno == ENOENT || refuse(job);
}

static bool give_name(const char *unfinished, const char *path)
{
    /* NFS, among others, does not know the flag. */
    return renameat2(AT_FDCWD, unfinished, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
           (errno == EINVAL && rename(unfinished, path) == 0);
}

static bool write_file(const dumping *job)
{
    char unfinished[sizeof job->path + sizeof UNFINISHED], purpose[340];
    stpcpy(stpcpy(unfinished, job->path), UNFINISHED);
    int number = mkostemp(unfinished, O_CLOEXEC); /* for its owner only */
    if (number < 0)
        return refuse(job);
    descriptor file;
    if (!descriptor_keep(&file, number)) {
        refuse(job);
        unlink(unfinished);
        return false;
    }
    (void)snprintf(purpose, sizeof purpose, "write the heap dump '%.300s'", job->path);
    uint64_t began = os_now();
    dump_totals *totals = operation_snapshot(purpose, dump_write, &file, sizeof *totals);
    bool good = totals && ((fsync(descriptor_number(&file)) == 0 && give_name(unfinished, job->path)) || refuse(job));
    descriptor_close(&file);
    if (good)
        log_line(LOG_GC_LULL, LOG_INFO, "Heap dump of %" PRIu64 " objects, %" PRIu64 " bytes, in %.3fms: %s",
                 totals->objects, totals->file_bytes, (double)(os_now() - began) / MILLISECOND, job->path);
    else
        unlink(unfinished);
    if (totals)
        snapshot_free(totals, sizeof *totals);
    return good;
}

static void *dump_heap(void *job)
{
    collector *gc = runtime_collector();
    NO_CANCELLATION;
    bool good = choose_path(gc, job, &gc->events.named_dumps) && write_file(job);
    return good ? gc : NULL;
}

static void *dump_to(void *path)
{
    return dump_heap(&(dumping){.pattern = path});
}

int lull_heap_dump(const char *path)
{
    KEEP_ERRNO;
    VISIT_ATTACHED(gc);
    if (!gc)
        return error_set("lull is not running: call lull_init before lull_heap_dump."), -1;
    return mutator_current() && runtime_call_unstoppable(dump_to, (void *)path) ? 0 : -1;
}

/* The other threads that fail meanwhile wait, or one of them might end the process with the dump half-written. */
static void *dump_once(void *context)
{
    _Atomic uint32_t *state = context;
    uint32_t expected = NOT_BEGUN;
    /* relaxed: this only decides who writes. */
    if (atomic_compare_exchange_strong_explicit(state, &expected, WRITING, memory_order_relaxed,
                                                memory_order_relaxed)) {
        char failure[ERROR_BYTES];
        stpcpy(failure, error_last());
        dumping job = {0};
        if (dump_heap(&job))
            error_warn("wrote the heap dump '%s'", job.path);
        else
            error_warn("%s", error_last());
        error_set("%s", failure);
        store_relaxed(*state, OVER);
        os_wake(state, INT_MAX);
    }
    while (load_relaxed(*state) == WRITING)
        os_wait(state, WRITING, OS_FOREVER);
    return NULL;
}

static bool folder_takes_files(const char *path)
{
    char folder[PATH_MAX + NAME_BYTES] = ".";
    const char *slash = strrchr(path, '/');
    if (slash)
        *(char *)mempcpy(folder, path, (size_t)(slash + 1 - path)) = '\0';
    return faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0;
}

void runtime_check_dump_path(const collector *gc)
{
    dumping job = {0};
    _Atomic uint32_t named = 0;
    if (gc->options.dump_on_out_of_memory && !(choose_path(gc, &job, &named) && folder_takes_files(job.path)))
        error_warn("HeapDumpOnOutOfMemoryError could not write '%.300s' now (%m): check -XX:HeapDumpPath", job.path);
}

void runtime_dump_on_out_of_memory(void)
{
    collector *gc = runtime_collector();
    if (gc->options.dump_on_out_of_memory)
        runtime_call_unstoppable(dump_once, (void *)&gc->events.out_of_memory_dump);
}
