#include "support/data_symbols.h"

#include "support/os.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool lies_within(size_t offset, size_t bytes, size_t limit)
{
    return offset <= limit && bytes <= limit - offset;
}

static data_symbol search(const char *file, size_t bytes, uintptr_t value, unsigned type)
{
    data_symbol found = {0};
    const ElfW(Ehdr) *head = (const void *)file;
    if (bytes < sizeof *head || memcmp(head->e_ident, ELFMAG, SELFMAG) != 0 ||
        !lies_within(head->e_shoff, head->e_shnum * sizeof(ElfW(Shdr)), bytes))
        return found;
    const ElfW(Shdr) *sections = (const void *)(file + head->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + head->e_shnum; table++) {
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) || table->sh_link >= head->e_shnum)
            continue;
        const ElfW(Shdr) *names = &sections[table->sh_link];
        if (!lies_within(table->sh_offset, table->sh_size, bytes) ||
            !lies_within(names->sh_offset, names->sh_size, bytes))
            continue;
        const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
        for (const ElfW(Sym) *each = symbols; each < symbols + table->sh_size / sizeof *each; each++) {
            if (ELF64_ST_TYPE(each->st_info) != type || value - each->st_value >= each->st_size ||
                each->st_name >= names->sh_size)
                continue;
            found = (data_symbol){.offset = value - each->st_value, .bytes = each->st_size};
            const char *name = file + names->sh_offset + each->st_name;
            memcpy(found.name, name, strnlen(name, MIN(sizeof found.name - 1, names->sh_size - each->st_name)));
            return found;
        }
    }
    return found;
}

data_symbol data_symbol_find(const char *path, uintptr_t value, bool is_thread_local)
{
    KEEP_ERRNO;
    /* open and close would be cancellation points. */
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (data_symbol){0};
    struct stat status;
    size_t bytes = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *file = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    syscall(SYS_close, descriptor);
    if (file == MAP_FAILED)
        return (data_symbol){0};
    data_symbol found = search(file, bytes, value, is_thread_local ? STT_TLS : STT_OBJECT);
    munmap(file, bytes);
    return found;
}
