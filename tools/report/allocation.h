/* Allocation that ends the program when it fails. */
#ifndef LULL_REPORT_ALLOCATION_H
#define LULL_REPORT_ALLOCATION_H

#include <err.h>
#include <stdlib.h>

static inline void *or_exit(void *memory)
{
    if (!memory)
        errx(1, "out of memory: give fewer files, or a part of the log");
    return memory;
}

#define NEW_ARRAY(type, count) ((type *)or_exit(calloc((count) + 1, sizeof(type))))

/* Gives the place of one more item. The array doubles whenever its count is a power of two. */
#define APPEND(array, count)                                                                    \
    ({                                                                                          \
        if (((count) & ((count)-1)) == 0)                                                       \
            (array) = or_exit(reallocarray(array, (count) ? 2 * (count) : 1, sizeof *(array))); \
        &(array)[(count)++];                                                                    \
    })

#endif
