/* The program and its libraries as they are loaded, and the names of their functions and variables. */
#pragma once

#include "support/elf.h"

#include <stdbool.h>

/* One executable segment. */
typedef struct module {
    uintptr_t start, end, file_offset;
    uintptr_t bias; /* what the loader added to the file's addresses */
    char *path;
    bool is_program;
    elf_build_id build_id;
} module;

typedef struct module_list {
    module *items; /* the program's come first */
    size_t count;
} module_list;

/* False if memory runs out. The list is to be freed in any case. */
bool modules_list(module_list *list);
void modules_free(module_list *list);

/* elf_visit_symbols for its file. Visits none if that is gone, or has been replaced by another build. */
void module_visit_symbols(const module *loaded, unsigned type, symbol_visitor *visit, void *context);
