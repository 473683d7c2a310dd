/* What lull's versions of libc's calls share. include/lull/libc.h and packaging/symbols.map list them. */
#pragma once

#include "runtime/core/instance.h"

/* Exports lull_NAME_ as NAME too. Weak, so that a program with a NAME of its own can link liblull.a. */
#define EXPORT_AS_LIBC(name) \
    LULL_API __typeof__(lull_##name##_) exported_##name __asm__(#name) __attribute__((weak, alias("lull_" #name "_")))

/* Whether a scan could take the word for a pointer to an object or into a direct buffer. The caller is attached. */
HOT bool word_may_be_root(const collector *gc, uintptr_t word)
{
    return word - gc->heap.start <= gc->heap.reserved_bytes || direct_table_may_hold(&gc->direct, word);
}
