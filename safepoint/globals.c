#include "safepoint/globals.h"

#include "support/foreign_memory.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define LARGE_RANGE (256 * KIB)

/* glibc keeps the values of keys in blocks, and the first block lies just before the table of them. */
enum { KEY_BLOCKS = 32, KEY_BLOCK_BYTES = 32 * 2 * WORD, LONGEST_SEARCH = 2 * KIB };

/* glibc's dynamic thread vector. The entry before the first has its length. */
typedef struct dtv_entry {
    uintptr_t block, allocation;
} dtv_entry;

enum { MOST_COPIED_HEADERS = 24 };

typedef struct walk {
    const globals *all;
    const registry *threads;
    range_visitor *visit_data, *visit; /* the first may be null */
    void *context;
    bool is_changing; /* what it reads may be freed or unmapped, now or at any moment */
} walk;

__attribute__((no_sanitize("address", "thread"))) static uintptr_t read_word(const walk *self, uintptr_t address)
{
    uintptr_t word;
    return !self->is_changing ? *(const uintptr_t *)address : foreign_copy(&word, address, WORD) ? word : 0;
}

static address_range segment_of(const loaded_object *object, const ElfW(Phdr) * header)
{
    return (address_range){object->bias + header->p_vaddr, object->bias + header->p_vaddr + header->p_memsz};
}

static const ElfW(Phdr) * find_header(const loaded_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->header_count; i++)
        if (object->headers[i].p_type == type)
            return &object->headers[i];
    return NULL;
}

static void visit_unless_large(const walk *self, uintptr_t start, uintptr_t end)
{
    for (const address_range *large = self->all->large; large < self->all->large + self->all->large_count; large++)
        if (large->start <= start && end <= large->end)
            return;
    if (start < end)
        self->visit_data(self->context, start, end);
}

/* Without what is read-only after relocation, and without the barrier's table. */
static void visit_data(const walk *self, const loaded_object *object)
{
    const ElfW(Phdr) *relro = find_header(object, PT_GNU_RELRO);
    address_range constant = relro ? segment_of(object, relro) : (address_range){0};
    address_range table = {(uintptr_t)lull_barrier_table_v1_, (uintptr_t)lull_barrier_table_v1_ + LULL_GRANULE_MASK_};
    for (const ElfW(Phdr) *header = object->headers; header < object->headers + object->header_count; header++) {
        if (!self->visit_data || header->p_type != PT_LOAD || !(header->p_flags & PF_W))
            continue;
        address_range data = segment_of(object, header);
        if (constant.start <= data.start)
            data.start = MAX(data.start, constant.end);
        if (data.start <= table.start && table.end < data.end) {
            visit_unless_large(self, data.start, table.start);
            data.start = table.end;
        }
        visit_unless_large(self, data.start, data.end);
    }
}

/* A thread may be stopped while it replaces its vector, and an entry may be left from a module that has gone. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t dynamic_block(const walk *self,
                                                                                 const mutator *thread, size_t module)
{
#ifdef __x86_64__
    const dtv_entry *vector = ((const dtv_entry *const *)thread->thread_pointer)[1];
#else
    const dtv_entry *vector = ((const dtv_entry *const *)thread->thread_pointer)[0];
#endif
    walk own = {.is_changing = self->is_changing && thread->stack.is_blocking_call};
    return module && module <= read_word(&own, (uintptr_t)&vector[-1].block)
               ? read_word(&own, (uintptr_t)&vector[module].block)
               : 0;
}

static void visit_unless_on_stack(const walk *self, const mutator *thread, uintptr_t start, size_t bytes,
                                  bool may_be_freed)
{
    if ((start < thread->stack_low || start + bytes > thread->stack_high) &&
        (!may_be_freed || foreign_is_readable(start)))
        self->visit(self->context, start, start + bytes);
}

static void visit_thread_locals(const walk *self, const loaded_object *object)
{
    const ElfW(Phdr) *tls = find_header(object, PT_TLS);
    FOR_EACH_MUTATOR (thread, self->threads) {
        if (!tls)
            return;
        uintptr_t block = thread->has_ended    ? 0
                          : object->tls_offset ? (uintptr_t)thread->thread_pointer + (uintptr_t)object->tls_offset
                                               : dynamic_block(self, thread, object->tls_module);
        if (block && block != UINTPTR_MAX) /* which says that the thread has not used it */
            visit_unless_on_stack(self, thread, block, tls->p_memsz, !object->tls_offset);
    }
}

static void visit_keys(const walk *self)
{
    FOR_EACH_MUTATOR (thread, self->threads) {
        const uintptr_t *blocks =
            (const uintptr_t *)((uintptr_t)thread->thread_pointer + (uintptr_t)self->all->keys_offset);
        for (size_t i = 0; !thread->has_ended && i < KEY_BLOCKS; i++)
            if (blocks[i]) /* an ending thread frees all but the first */
                visit_unless_on_stack(self, thread, blocks[i], KEY_BLOCK_BYTES, i != 0);
    }
}

/* A field that glibc describes for debuggers, as its width, its count and its offset. */
static ptrdiff_t read_field(const walk *self, const struct link_map *map, const uint32_t *field)
{
    return field ? (ptrdiff_t)read_word(self, (uintptr_t)map + field[2]) : 0;
}

/* Their megabytes of tables name no object. */
static bool is_ours(const globals *self, uintptr_t bias)
{
    for (size_t i = 0; i < self->own_count; i++)
        if (self->own_biases[i] == bias)
            return true;
    return false;
}

/* `seen` is a copy of `map`. One that is not relocated yet, or no longer mapped, holds nothing of the heap's. */
static void visit_library(const walk *self, const struct link_map *map, const struct link_map *seen)
{
    struct dl_find_object found;
    if (is_ours(self->all, seen->l_addr) || _dl_find_object(seen->l_ld, &found) != 0 || found.dlfo_link_map != map)
        return;
    struct {
        ElfW(Ehdr) file;
        ElfW(Phdr) headers[MOST_COPIED_HEADERS];
    } copy;
    const ElfW(Ehdr) *file = self->is_changing ? &copy.file : found.dlfo_map_start;
    if ((self->is_changing && !foreign_copy(&copy, (uintptr_t)found.dlfo_map_start, sizeof copy)) ||
        memcmp(file->e_ident, ELFMAG, SELFMAG) != 0)
        return;
    if (file->e_phoff + file->e_phnum * sizeof(ElfW(Phdr)) > sizeof copy) /* no linker does that unasked */
        file = found.dlfo_map_start;
    loaded_object library = {seen->l_addr, (const void *)((uintptr_t)file + file->e_phoff), file->e_phnum, 0, 0};
    visit_data(self, &library);
    if (!find_header(&library, PT_TLS))
        return;
    library.tls_module = (size_t)read_field(self, map, self->all->tls_module_field);
    library.tls_offset = MAX(read_field(self, map, self->all->tls_offset_field), 0);
#ifdef __x86_64__
    library.tls_offset = -library.tls_offset;
#endif
    visit_thread_locals(self, &library);
}

/* Returns a digest of the list. From a record that has just been freed it may lead anywhere, and even in a circle. */
__attribute__((no_sanitize("thread"))) static uint64_t follow_list(const walk *whole, const struct r_debug *space,
                                                                   bool visits)
{
    /* The linker is listed among the libraries that came with the program, and those are never unloaded. */
    walk self = *whole;
    self.is_changing &= space != &_r_debug || !space->r_ldbase;
    uint64_t digest = 0;
    struct link_map seen;
    const struct link_map *map = space->r_map, *earlier = NULL;
    for (size_t steps = 1; map && map != earlier; map = seen.l_next, steps++) {
        digest = (digest ^ (uintptr_t)map) * UINT64_C(0x9E3779B97F4A7C15);
        earlier = steps & (steps - 1) ? earlier : map;
        if (!self.is_changing)
            seen = *map;
        else if (!foreign_copy(&seen, (uintptr_t)map, sizeof seen))
            break;
        if (visits && map != _r_debug.r_map)
            visit_library(&self, map, &seen);
        if (seen.l_addr == space->r_ldbase)
            self.is_changing = whole->is_changing;
    }
    return digest;
}

#define FOR_EACH_NAMESPACE(each)                                              \
    for (const struct r_debug_extended *each = (const void *)&_r_debug; each; \
         (each) = (each)->base.r_version > 1 ? (each)->r_next : NULL)

bool globals_are_changing(const registry *threads)
{
    ASSERT_IN(WORLD_STOPPED);
    FOR_EACH_MUTATOR (thread, threads)
        if (thread->stack.is_blocking_call)
            return true;
    FOR_EACH_NAMESPACE (space)
        if (space->base.r_state != RT_CONSISTENT)
            return true;
    return false;
}

static void visit_objects(const walk *self)
{
    ASSERT_IN(WORLD_STOPPED);
    visit_data(self, &self->all->program);
    visit_thread_locals(self, &self->all->program);
    visit_keys(self);
    FOR_EACH_NAMESPACE (space) {
        /* A walk that has gone astray has met a record that is no longer listed. */
        for (bool is_whole = false; !is_whole;) {
            uint64_t visited = follow_list(self, &space->base, true);
            is_whole = !self->is_changing || visited == follow_list(self, &space->base, false);
        }
    }
}

void globals_visit(const globals *self, const registry *threads, bool are_changing, range_visitor *visit, void *context)
{
    visit_objects(&(walk){self, threads, visit, visit, context, are_changing});
}

void globals_visit_data(const globals *self, range_visitor *visit, void *context)
{
    registry nobody = {.mutators = CDS_LIST_HEAD_INIT(nobody.mutators)};
    globals_visit(self, &nobody, true, visit, context);
    for (const address_range *large = self->large; large < self->large + self->large_count; large++)
        visit(context, large->start, large->end);
}

void globals_visit_thread(const globals *self, const mutator *thread, range_visitor *visit, void *context)
{
    registry alone = {.mutators = CDS_LIST_HEAD_INIT(alone.mutators)};
    mutator without_stack = {.thread_pointer = thread->thread_pointer, .has_ended = thread->has_ended};
    cds_list_add(&without_stack.link, &alone.mutators);
    visit_objects(&(walk){self, &alone, NULL, visit, context, .is_changing = true});
}

static int describe_object(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
    globals *self = context;
    const char *name = basename(object->dlpi_name), *locals = object->dlpi_tls_data;
    if (!self->program.headers)
        self->program =
            (loaded_object){object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum, object->dlpi_tls_modid,
                            locals ? locals - (const char *)__builtin_thread_pointer() : 0};
    else if (self->own_count < sizeof self->own_biases / sizeof *self->own_biases &&
             (strncmp(name, "liblull.so", strlen("liblull.so")) == 0 ||
              strncmp(name, "liblull-jemalloc.so", strlen("liblull-jemalloc.so")) == 0))
        self->own_biases[self->own_count++] = object->dlpi_addr;
    return 0;
}

static void note_if_large(void *context, uintptr_t start, uintptr_t end)
{
    globals *self = context;
    size_t page = (size_t)getpagesize();
    if (end - start < LARGE_RANGE || self->large_count == MOST_LARGE_GLOBALS)
        return;
    self->large[self->large_count++] = (address_range){start - start % page, round_up(end, page)};
    self->large_bytes += end - start;
}

__attribute__((no_sanitize("address", "thread"))) bool globals_init(globals *self)
{
    *self = (globals){0};
    if (!foreign_prepare())
        return false;
    dl_iterate_phdr(describe_object, self);
    visit_data(&(walk){.all = self, .visit_data = note_if_large, .context = self}, &self->program);
    self->tls_module_field = dlsym(RTLD_DEFAULT, "_thread_db_link_map_l_tls_modid");
    self->tls_offset_field = dlsym(RTLD_DEFAULT, "_thread_db_link_map_l_tls_offset");
    for (uintptr_t word = pthread_self() + KEY_BLOCK_BYTES; word < pthread_self() + LONGEST_SEARCH; word += WORD) {
        if (*(const uintptr_t *)word == word - KEY_BLOCK_BYTES) {
            self->keys_offset = (char *)word - (char *)__builtin_thread_pointer();
            return true;
        }
    }
    return error_set("Could not find the values of thread-specific keys: plain memory does not know this libc.");
}
