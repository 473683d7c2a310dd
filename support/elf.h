/* Reading ELF files, which may be damaged. Nothing here takes a lock or calls an allocator, so it works in a pause. */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

enum { BUILD_ID_BYTES = 64 };

typedef struct elf_build_id {
    char hexadecimal[2 * BUILD_ID_BYTES + 1]; /* empty if there is none */
} elf_build_id;

/* Leaves `id` alone if the notes have none. */
void elf_read_build_id(const void *notes, size_t bytes, size_t alignment, elf_build_id *id);

/* The name lasts until the visitor returns. */
typedef void symbol_visitor(void *context, const char *name, uintptr_t start, uintptr_t end);

typedef struct elf_search {
    const char *path;
    const elf_build_id *build_id; /* that the file must have; null for any */
    unsigned type;                /* STT_FUNC, STT_OBJECT or STT_TLS */
    uintptr_t bias;               /* is added to each symbol's value */
} elf_search;

/* Visits those in the file's symbol table or, if that is stripped, the exported ones. */
void elf_visit_symbols(elf_search wanted, symbol_visitor *visit, void *context);
