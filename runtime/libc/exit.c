/* The calls by which lull hears of an exit before any handler runs: see runtime/core/exit.c. */
#include "runtime/core/exit.h"
#include "runtime/libc/exports.h"

#define EXITS(name)                     \
    EXPORTED(void, name, int status)    \
    {                                   \
        exit_announce();                \
        LIBC_WORDS(name)((word)status); \
    }

EXITS(exit)
EXITS(quick_exit)

/* What atexit calls, and C++ for a static object. */
EXPORTED(int, __cxa_atexit, word handler, word argument, word library)
{
    int failure = (int)LIBC_WORDS(__cxa_atexit)(handler, argument, library);
    if (!failure)
        exit_note_handler();
    return failure;
}
