/* The globals and thread-locals of the program and of its libraries, which are roots where plain memory is used.
 *
 * A pause cannot take the dynamic linker's locks, since a stopped thread may hold them. So it reads the linker's lists
 * as a debugger does. A thread in a blocking call can change them meanwhile, as getaddrinfo does, and a stopped one
 * may have been half-way through a change. The pause then reads them only through the kernel, until two walks agree.
 *
 * The ranges that are visited may have guard pages, or be gone: read them through support/foreign_memory.h. */
#pragma once

#include "safepoint/mutator.h"

#include <link.h>

enum { MOST_LARGE_GLOBALS = 4 };

typedef struct address_range {
    uintptr_t start, end;
} address_range;

typedef struct loaded_object {
    uintptr_t bias;
    const ElfW(Phdr) * headers;
    size_t header_count;
    size_t tls_module;
    ptrdiff_t tls_offset; /* from the thread pointer; 0 if each thread's block is allocated by itself */
} loaded_object;

typedef struct globals {
    loaded_object program;
    /* The program's long ranges, in whole pages. They are never unloaded, so they can be scanned concurrently. */
    address_range large[MOST_LARGE_GLOBALS];
    size_t large_count, large_bytes;
    uintptr_t own_biases[2]; /* of lull's libraries */
    size_t own_count;
    const uint32_t *tls_module_field, *tls_offset_field; /* of a link_map; null in a static program */
    ptrdiff_t keys_offset;                               /* of pthread_setspecific's table, from the thread pointer */
} globals;

/* On failure sets the last error. */
bool globals_init(globals *self);
/* In a pause: whether some of them may be unmapped or protected while it lasts, or a library is half unloaded. */
bool globals_are_changing(const registry *threads);
/* In a pause: visits all but the large ranges, and the thread-locals that do not lie in their threads' stacks. */
void globals_visit(const globals *self, const registry *threads, bool are_changing, range_visitor *visit,
                   void *context);
/* For inspection, which tells them apart: all globals, and all of one thread's thread-locals. */
void globals_visit_data(const globals *self, range_visitor *visit, void *context);
void globals_visit_thread(const globals *self, const mutator *thread, range_visitor *visit, void *context);
