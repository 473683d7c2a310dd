#include "cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOTS = 1024, FRESH_MILLISECONDS = 1000, MAPPINGS_PER_COLLECTION = 8192 };

/* What a cleaner needs. It cannot look at the document, which is gone by then. */
typedef struct mapping {
    void *start;
    size_t length;
} mapping;

static int files;
static lull_handle *slots;
static atomic_ulong mapped, unmapped;

void cache_start(int folder)
{
    files = folder;
    slots = lull_handle_new(lull_array_new(SLOTS));
}

static void unmap(void *native)
{
    mapping *old = native;
    munmap(old->start, old->length);
    free(old);
    unmapped++;
}

static bool map_file(const char *name, mapping *result)
{
    int file = openat(files, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    struct stat status;
    *result = (mapping){MAP_FAILED, 0};
    errno = ENOENT;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        result->length = status.st_size;
        result->start = result->length ? mmap(NULL, result->length, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
    }
    close(file);
    return result->start != MAP_FAILED;
}

static document *load(const char *name)
{
    mapping *native = malloc(sizeof *native);
    if (!native || !map_file(name, native)) {
        free(native);
        return NULL;
    }
    document *fresh = LULL_NEW(document);
    LULL_SET(fresh, name, name);
    fresh->bytes = native->start;
    fresh->length = native->length;
    /* A process may have only so many mappings, and the collector does not know that. So the program asks for it. */
    if (++mapped % MAPPINGS_PER_COLLECTION == 0)
        lull_collect();
    if (lull_on_collect(fresh, unmap, native) == 0)
        return fresh;
    unmap(native);
    errno = ENOMEM;
    return NULL;
}

document *cache_find(const char *name, uint64_t milliseconds)
{
    size_t hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    lull_array *table = lull_handle_get(slots);
    document *found = lull_array_get(table, hash % SLOTS);
    if (found && found->expiry > milliseconds && strcmp(LULL_GET(found, name), name) == 0)
        return found;
    found = load(lull_strdup(name));
    if (found)
        found->expiry = milliseconds + FRESH_MILLISECONDS;
    lull_array_set(table, hash % SLOTS, found); /* whoever sees it sees it whole */
    return found;
}

void cache_write_metrics(FILE *to)
{
    fprintf(to,
            "# HELP http_files_mapped_total Files that the cache has loaded.\n"
            "# TYPE http_files_mapped_total counter\nhttp_files_mapped_total %lu\n"
            "# HELP http_files_unmapped_total Files that cleaners have released.\n"
            "# TYPE http_files_unmapped_total counter\nhttp_files_unmapped_total %lu\n",
            mapped, unmapped);
}
