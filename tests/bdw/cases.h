/* Programs that are written against BDW's own headers, and run on both libraries. The first argument names a case. */
#pragma once

#define GC_THREADS
#include <gc.h>
#include <gc/gc_mark.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition), exit(1)))

void add_case(const char *name, void (*run)(void));

#define CASE(name)                                            \
    static void name(void);                                   \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        add_case(#name, name);                                \
    }                                                         \
    static void name(void)

/* A stale word may keep a few objects, so a case makes many and expects most to die. */
enum { MANY = 1000, MOST = MANY * 9 / 10 };

typedef struct cell {
    struct cell *next;
    uintptr_t value;
} cell;

/* Its values count down from `length`. */
cell *new_list(uintptr_t length);
bool is_whole(const cell *list, uintptr_t length);
/* Allocates and overwrites garbage until this many more collections have ended by themselves. */
void churn(unsigned collections);
/* Collects once, runs the finalizers, and uses the freed memory again. */
void collect(void);
