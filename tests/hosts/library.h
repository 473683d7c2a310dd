/* What library.c offers its host. A call that finds something wrong aborts. */
#ifndef LULL_TESTS_HOSTS_LIBRARY_H
#define LULL_TESTS_HOSTS_LIBRARY_H

#include <stddef.h>

typedef struct library {
    void (*start)(const char *options);
    void *(*work)(void *unused);
    size_t (*heap_bytes)(void); /* 0 unless lull is running */
    void (*stop)(void);
} library;

#endif
