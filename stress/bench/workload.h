/* A workload is one shard of a server: state that lives long, and requests that change it. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <lull.h>
#include <stdint.h>
#include <string.h>

/* Marks where a program without a collector frees. Only the malloc peer defines it. */
#ifndef DROP
#define DROP(object) ((void)(object))
#endif

typedef struct workload {
    const char *name;
    void *(*setup)(uint64_t size);
    /* Serves request number `index` and returns its share of the checksum. */
    uint64_t (*serve)(void *state, uint64_t index, uint64_t random);
    /* Reads all of the long-lived state, so that a lost or damaged object changes the checksum. */
    uint64_t (*audit)(void *state);
} workload;

/* Ends with a null name. */
extern const workload workloads[];

/* A program's main function: runs the workload of `table` that the arguments name. */
int drive(const workload *table, int argc, char **argv);

static inline const workload *workload_named(const workload *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}

static inline uint64_t scramble(uint64_t x)
{
    x = (x ^ (x >> 32)) * 0xD6E8FEB86659FD93u;
    x = (x ^ (x >> 32)) * 0xD6E8FEB86659FD93u;
    return (x ^ (x >> 32)) >> 1;
}

#endif
