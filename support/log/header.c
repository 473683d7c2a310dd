/* A line never changes once it is counted, so writers read the header without a lock. */
#include "support/log/header.h"

#include "support/basics.h"
#include "support/error.h"

#include <stdio.h>

enum { MOST_LINES = 16 };

static log_header_line lines[MOST_LINES];
static _Atomic unsigned count;

void log_header_add(log_tags tags, const char *message)
{
    unsigned index = load_relaxed(count);
    if (index == MOST_LINES)
        error_fatal("the log's header has more than %d lines", MOST_LINES);
    lines[index].tags = tags;
    (void)snprintf(lines[index].message, sizeof lines[index].message, "%s", message);
    atomic_store_explicit(&count, index + 1, memory_order_release); /* pairs with log_header_at */
}

const log_header_line *log_header_at(unsigned index)
{
    return index < atomic_load_explicit(&count, memory_order_acquire) ? &lines[index] : NULL;
}

void log_header_clear(void)
{
    store_relaxed(count, 0);
}
