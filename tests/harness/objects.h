/* Objects whose contents can be checked. */
#ifndef LULL_TESTS_OBJECTS_H
#define LULL_TESTS_OBJECTS_H

#include <lull.h>

typedef struct cell cell;
struct cell {
    LULL_REF(cell) next;
    LULL_REF(void) data;
    uint64_t value;
};
LULL_TYPE(cell, next, data);

enum { CELL_BYTES = sizeof(cell) + 8 }; /* with its header */

cell *cell_new(uint64_t value, cell *next);
/* Cells whose values count down from `length` to 1. */
cell *list_new(size_t length);
bool list_intact(const cell *list, size_t length);

/* Plain bytes, at least 8, that all depend on `seed`. NULL if the heap is full. */
void *stamped_new(size_t bytes, uint64_t seed);
bool stamped_intact(const void *object, size_t bytes, uint64_t seed);

/* An address in a form that keeps nothing alive, and back. */
uintptr_t hide(const void *object);
#define UNHIDE(hidden) ((void *)~(hidden))

uint64_t random_below(uint64_t *state, uint64_t limit);

/* Many stamped objects of one size, each seeded with its index and held only by a slot of one array. A stale word may
 * keep any one object alive and in place, so tests count the members of a crowd and allow for STRAYS. */
typedef struct crowd {
    lull_handle *array;
    size_t count, bytes;
    uintptr_t *addresses; /* hidden */
} crowd;

enum { STRAYS = 16 };

crowd crowd_new(size_t count, size_t bytes);
/* NULL if it has been dropped. */
void *crowd_member(const crowd *members, size_t index);
size_t crowd_count_in(const crowd *members, lull_space space);
/* How many are not where they were at their birth, or at the last call. */
size_t crowd_count_moved(crowd *members);
/* Drops all but every `step`th member. */
void crowd_thin(crowd *members, size_t step);
/* Fails the test if a member is damaged, and drops them all. */
void crowd_check_and_drop(crowd *members);

#endif
