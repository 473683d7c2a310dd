#include "runtime/diagnostics/modules.h"

#include "support/basics.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* It opens the running program, also after an upgrade has replaced its file. */
#define PROGRAM_FILE "/proc/thread-self/exe"

typedef struct image {
    const char *bytes;
    size_t size;
} image;

/* Null unless the whole part lies in the image, and is aligned for ELF's words. */
static const void *part_of(image whole, size_t offset, size_t bytes, size_t alignment)
{
    return offset <= whole.size && bytes <= whole.size - offset && offset % alignment == 0 ? whole.bytes + offset
                                                                                           : NULL;
}

/* Leaves `id` alone if the notes have none. */
static void read_build_id(image notes, size_t alignment, char *id)
{
    alignment = alignment == 8 ? 8 : 4;
    const Elf64_Nhdr *note;
    for (size_t offset = 0; notes.bytes && (note = part_of(notes, offset, sizeof *note, 4));) {
        size_t value_offset = round_up(offset + sizeof *note + note->n_namesz, alignment);
        const unsigned char *value = part_of(notes, value_offset, note->n_descsz, 4);
        if (value && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(note + 1, "GNU", 4) == 0)
            for (size_t i = 0; i < MIN(note->n_descsz, BUILD_ID_BYTES); i++)
                (void)snprintf(id + 2 * i, 3, "%02x", value[i]);
        offset = round_up(value_offset + note->n_descsz, alignment);
    }
}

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
            read_build_id((image){(const char *)(fresh.bias + part->p_vaddr), part->p_memsz}, part->p_align,
                          fresh.build_id);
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

static image contents_of(image file, const Elf64_Shdr *section, size_t alignment)
{
    const char *bytes = part_of(file, section->sh_offset, section->sh_size, alignment);
    return (image){bytes, bytes ? section->sh_size : 0};
}

static void visit_file(image file, const module *loaded, unsigned type, symbol_visitor *visit, void *context)
{
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header, 8);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return;
    const Elf64_Shdr *sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections, 8), *table = NULL;
    char build_id[sizeof loaded->build_id] = "";
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
        if (sections[i].sh_type == SHT_NOTE)
            read_build_id(contents_of(file, &sections[i], 4), sections[i].sh_addralign, build_id);
    }
    if (!table || table->sh_link >= header->e_shnum || strcmp(build_id, loaded->build_id) != 0)
        return;
    image symbols = contents_of(file, table, 8), names = contents_of(file, &sections[table->sh_link], 1);
    if (!names.size || names.bytes[names.size - 1])
        return;
    for (size_t i = 0; i < symbols.size / sizeof(Elf64_Sym); i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.bytes + i;
        uintptr_t start = loaded->bias + symbol->st_value;
        if (ELF64_ST_TYPE(symbol->st_info) == type && symbol->st_shndx && symbol->st_name < names.size)
            visit(context, names.bytes + symbol->st_name, start, start + symbol->st_size);
    }
}

static void visit_symbols(const module *loaded, unsigned type, symbol_visitor *visit, void *context)
{
    int descriptor = open(loaded->is_program ? PROGRAM_FILE : loaded->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;
    struct stat file;
    void *bytes = fstat(descriptor, &file) == 0
                      ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
    close(descriptor);
    if (bytes == MAP_FAILED)
        return;
    visit_file((image){bytes, (size_t)file.st_size}, loaded, type, visit, context);
    munmap(bytes, (size_t)file.st_size);
}

void module_visit_functions(const module *loaded, symbol_visitor *visit, void *context)
{
    visit_symbols(loaded, STT_FUNC, visit, context);
}

void module_visit_variables(const module *loaded, symbol_visitor *visit, void *context)
{
    visit_symbols(loaded, STT_OBJECT, visit, context);
}
