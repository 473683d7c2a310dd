#include "support/elf.h"

#include "support/basics.h"
#include "support/os.h"
#include "support/system_call.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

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

void elf_read_build_id(const void *notes, size_t bytes, size_t alignment, elf_build_id *id)
{
    alignment = alignment == 8 ? 8 : 4;
    image all = {notes, bytes};
    const Elf64_Nhdr *note;
    for (size_t offset = 0; notes && (note = part_of(all, offset, sizeof *note, 4));) {
        size_t value_offset = round_up(offset + sizeof *note + note->n_namesz, alignment);
        const unsigned char *value = part_of(all, value_offset, note->n_descsz, 4);
        if (value && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(note + 1, "GNU", 4) == 0) {
            *id = (elf_build_id){0};
            for (size_t i = 0; i < 2 * MIN((size_t)note->n_descsz, BUILD_ID_BYTES); i++)
                id->hexadecimal[i] = "0123456789abcdef"[i % 2 ? value[i / 2] & 15 : value[i / 2] >> 4];
        }
        offset = round_up(value_offset + note->n_descsz, alignment);
    }
}

static image contents_of(image file, const Elf64_Shdr *section, size_t alignment)
{
    const char *bytes = part_of(file, section->sh_offset, section->sh_size, alignment);
    return (image){bytes, bytes ? section->sh_size : 0};
}

static void visit_file(image file, const elf_search *wanted, symbol_visitor *visit, void *context)
{
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header, 8);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return;
    const Elf64_Shdr *sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections, 8), *table = NULL;
    elf_build_id id = {0};
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
        if (sections[i].sh_type == SHT_NOTE) {
            image notes = contents_of(file, &sections[i], 4);
            elf_read_build_id(notes.bytes, notes.size, sections[i].sh_addralign, &id);
        }
    }
    if (!table || table->sh_link >= header->e_shnum ||
        (wanted->build_id && strcmp(id.hexadecimal, wanted->build_id->hexadecimal) != 0))
        return;
    image symbols = contents_of(file, table, 8), names = contents_of(file, &sections[table->sh_link], 1);
    if (!names.size || names.bytes[names.size - 1])
        return;
    for (size_t i = 0; i < symbols.size / sizeof(Elf64_Sym); i++) {
        const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.bytes + i;
        uintptr_t start = wanted->bias + symbol->st_value;
        if (ELF64_ST_TYPE(symbol->st_info) == wanted->type && symbol->st_shndx && symbol->st_name < names.size)
            visit(context, names.bytes + symbol->st_name, start, start + symbol->st_size);
    }
}

void elf_visit_symbols(elf_search wanted, symbol_visitor *visit, void *context)
{
    KEEP_ERRNO;
    int descriptor = (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, wanted.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;
    struct stat status;
    size_t bytes = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *file = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    SYSTEM_CALL(SYS_close, descriptor);
    if (file == MAP_FAILED)
        return;
    visit_file((image){file, bytes}, &wanted, visit, context);
    munmap(file, bytes);
}
