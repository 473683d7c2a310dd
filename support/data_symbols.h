/* Naming a variable from its module's file, so that static ones have names too. It takes no lock and calls no
 * allocator, and so works in a pause. */
#pragma once

#include "support/basics.h"

typedef struct data_symbol {
    char name[128]; /* empty if none was found, as in a stripped file */
    size_t offset, bytes;
} data_symbol;

/* `value` is an address as the file has it or, for a thread-local, an offset into the module's block. */
data_symbol data_symbol_find(const char *path, uintptr_t value, bool is_thread_local);
