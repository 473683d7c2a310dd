/* exit and quick_exit, which tell lull before any handler runs: see runtime/core/exit.c. */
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
