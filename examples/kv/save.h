/* The background save. A child of fork has the whole heap as it was at one moment, and writes the table out while the
 * parent goes on serving. The file is a row of SET commands, which `redis-cli --pipe` loads again. */
#ifndef KV_SAVE_H
#define KV_SAVE_H

#include "table.h"

#include <err.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *save_path;
static atomic_bool save_wanted;
static atomic_size_t saves_done, saves_failed;

static inline void save_text(FILE *file, text value)
{
    fprintf(file, "$%zu\r\n", value.length);
    fwrite(value.bytes, 1, value.length, file);
    fputs("\r\n", file);
}

static inline void save_chain(FILE *file, const entry *item, int64_t time)
{
    for (char space[NUMBER_BYTES]; item; item = LULL_GET(item, next)) {
        if (item->expiry <= time)
            continue;
        fprintf(file, "*%d\r\n$3\r\nSET\r\n", item->expiry == NEVER ? 3 : 5);
        save_text(file, (text){item->bytes, item->key_length});
        save_text(file, value_of(item));
        if (item->expiry != NEVER) {
            save_text(file, (text){"PX", 2});
            save_text(file, format_number(item->expiry - time, space));
        }
    }
}

/* In the child. It takes no lock: their holders did not come along, and one store makes each change to a chain. */
static inline bool save_table(void)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", save_path);
    int descriptor = mkstemp(draft);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    int64_t time = now();
    for (size_t part = 0; file && part < SHARDS; part++) {
        lull_array *buckets = LULL_GET(shards[part], buckets);
        for (size_t i = 0; i < lull_array_length(buckets); i++)
            save_chain(file, lull_array_get(buckets, i), time);
    }
    if (file && fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0 && rename(draft, save_path) == 0)
        return true;
    warn("cannot save to %s", save_path);
    if (file)
        unlink(draft);
    return false;
}

/* Notices the end of a save, which `wait_flags` may wait for, and starts the next. Only the main thread calls it. */
static inline void save_attend(int wait_flags)
{
    static pid_t child;
    int status = 0;
    if (child > 0 && waitpid(child, &status, wait_flags) != 0) {
        ++*(status == 0 ? &saves_done : &saves_failed);
        child = 0;
    }
    if (child > 0 || !atomic_exchange(&save_wanted, false))
        return;
    pthread_rwlock_wrlock(&table_resizing);
    child = fork();
    if (child == 0)
        _exit(!save_table());
    pthread_rwlock_unlock(&table_resizing);
    saves_failed += child < 0;
}

#endif
