/* The limits that the process runs under: those of its control groups, version 1 and 2, and of their parents, and its
 * own. */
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

typedef struct process_limits {
    uint64_t writable_bytes; /* RLIMIT_DATA, or the system's limit under strict overcommit */
    uint64_t address_bytes;  /* what is left of RLIMIT_AS */
} process_limits;

/* Likewise. */
process_limits container_read_process_limits(const char *root);
