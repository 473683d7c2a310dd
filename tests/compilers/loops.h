/* What the loops of generate_loops.py and run_loops.c share. */
#ifndef TESTS_COMPILERS_LOOPS_H
#define TESTS_COMPILERS_LOOPS_H

#include <stddef.h>

#define APART __attribute__((noinline))

/* An index runs from FIRST, which is far outside any array, to FIRST + COUNT. */
enum { FIRST = 1000000, COUNT = 4, ELEMENTS = 3 * COUNT };

/* Too large for an addressing mode to scale. */
__extension__ typedef __int128 wide;

typedef void any_function(void);

typedef struct loop {
    long (*call)(any_function *function, long first); /* knows the function's type */
    any_function *function;
    long expected;
    const char *text;
} loop;

/* Ends with a loop that has no `call`. */
extern const loop loops[];

/* A new object of ELEMENTS integers: 1, 2, 3... */
void *numbers(size_t element_bytes);

/* Collects, and poisons every object that it frees or moves. */
void work(void);

static inline void *inlined(void *pointer)
{
    return pointer;
}

#endif
