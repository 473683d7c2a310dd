/* strtok, whose place in the text is a root: between two calls nothing else need point to the text. */
#include "runtime/libc/exports.h"

#include <string.h>

static char *position;

/* lull_shutdown forgets all ranges, so each text registers this one afresh. */
static void register_position(void)
{
    KEEP_ERRNO;
    lull_roots_remove(&position);
    lull_roots_add(&position, sizeof position);
}

LULL_API char *lull_strtok_(char *text, const char *delimiters)
{
    const mutator *self = mutator_current();
    if (self && !mutator_is_safe(self) && word_may_be_root(runtime_collector(), (uintptr_t)text))
        register_position();
    char *token = strtok_r(text, delimiters, &position);
    if (!token || !*position)
        position = ""; /* lets the text die */
    return token;
}
EXPORT_AS_LIBC(strtok);
