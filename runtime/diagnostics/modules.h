/* The program and its libraries as they are loaded, and the names of their functions and variables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BUILD_ID_BYTES = 64 };

/* One executable segment. */
typedef struct module {
    uintptr_t start, end, file_offset;
    uintptr_t bias; /* what the loader added to the file's addresses */
    char *path;
    bool is_program;
    char build_id[2 * BUILD_ID_BYTES + 1]; /* in hexadecimal; empty if it has none */
} module;

typedef struct module_list {
    module *items; /* the program's come first */
    size_t count;
} module_list;

/* False if memory runs out. The list is to be freed in any case. */
bool modules_list(module_list *list);
void modules_free(module_list *list);

/* The symbol covers [start, end). Its name lasts until the visitor returns. */
typedef void symbol_visitor(void *context, const char *name, uintptr_t start, uintptr_t end);

/* Visits the functions in the symbol table of the module's file or, if that is stripped, the exported ones. Visits none
 * if the file is gone, or has been replaced by another build. */
void module_visit_functions(const module *loaded, symbol_visitor *visit, void *context);
void module_visit_variables(const module *loaded, symbol_visitor *visit, void *context);
