/* exit, which tells lull before any handler runs: see runtime/core/exit.c. */
#include "runtime/core/exit.h"
#include "runtime/libc/exports.h"

EXPORTED(void, exit, int status)
{
    exit_announce();
    LIBC_WORDS(exit)((word)status);
}
