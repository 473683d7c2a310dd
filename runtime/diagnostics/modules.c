#include "runtime/diagnostics/modules.h"

#include "support/basics.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* It opens the running program, also after an upgrade has replaced its file. */
#define PROGRAM_FILE "/proc/thread-self/exe"

static char *path_of(const struct dl_phdr_info *object)
{
    char path[PATH_MAX] = "";
    return strdup(!*object->dlpi_name && readlink(PROGRAM_FILE, path, sizeof path - 1) > 0 ? path : object->dlpi_name);
}

static int add_segments(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
    module_list *list = context;
    module fresh = {.bias = object->dlpi_addr, .is_program = !*object->dlpi_name};
    const Elf64_Phdr *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    for (const Elf64_Phdr *part = first; part < end; part++)
        if (part->p_type == PT_NOTE)
            elf_read_build_id((const void *)(fresh.bias + part->p_vaddr), part->p_memsz, part->p_align,
                              &fresh.build_id);
    for (const Elf64_Phdr *part = first; part < end; part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X))
            continue;
        module *items = reallocarray(list->items, list->count + 1, sizeof *items);
        if (!items)
            return 1;
        list->items = items;
        size_t in_page = part->p_vaddr % (size_t)getpagesize(); /* as /proc/PID/maps has it, which pprof expects */
        fresh.start = fresh.bias + part->p_vaddr - in_page;
        fresh.end = round_up(fresh.bias + part->p_vaddr + part->p_memsz, (size_t)getpagesize());
        fresh.file_offset = part->p_offset - in_page;
        fresh.path = path_of(object);
        if (!fresh.path)
            return 1;
        items[list->count++] = fresh;
    }
    return 0;
}

bool modules_list(module_list *list)
{
    *list = (module_list){0};
    return dl_iterate_phdr(add_segments, list) == 0;
}

void modules_free(module_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].path);
    free(list->items);
}

void module_visit_symbols(const module *loaded, unsigned type, symbol_visitor *visit, void *context)
{
    const char *path = loaded->is_program ? PROGRAM_FILE : loaded->path;
    elf_visit_symbols((elf_search){path, &loaded->build_id, type, loaded->bias}, visit, context);
}
