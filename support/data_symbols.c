#include "support/data_symbols.h"

#include "support/elf.h"

#include <string.h>

typedef struct search {
    uintptr_t value;
    data_symbol found;
} search;

static void keep_if_around(void *context, const char *name, uintptr_t start, uintptr_t end)
{
    search *self = context;
    if (self->found.bytes || self->value < start || self->value >= end)
        return;
    self->found = (data_symbol){.offset = self->value - start, .bytes = end - start};
    memcpy(self->found.name, name, strnlen(name, sizeof self->found.name - 1));
}

data_symbol data_symbol_find(const char *path, uintptr_t value, bool is_thread_local)
{
    search self = {.value = value};
    elf_visit_symbols((elf_search){.path = path, .type = is_thread_local ? STT_TLS : STT_OBJECT}, keep_if_around,
                      &self);
    return self.found;
}
