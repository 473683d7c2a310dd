/* The memory and processor limits of the process's control groups, version 1 and 2, and of their parents. */
#pragma once

#include <stdint.h>

#define NO_LIMIT UINT64_MAX

typedef struct container_limits {
    uint64_t memory_bytes;
    uint64_t processors; /* a quota of time, rounded up to whole processors */
} container_limits;

/* The tightest limits that can be seen. `root` stands before every path, and is empty but in tests. A file that is
 * missing or makes no sense sets no limit. It uses stdio, and keeps errno. */
container_limits container_read_limits(const char *root);
