#include "safepoint/globals.h"

#include "support/memcheck.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGE_RANGE (256 * KIB)

/* glibc keeps the values of keys in blocks, and the first block lies just before the table of them. */
enum { KEY_BLOCKS = 32, KEY_BLOCK_BYTES = 32 * 2 * WORD, LONGEST_SEARCH = 2 * KIB };

/* glibc's dynamic thread vector. The entry before the first has its length. */
typedef struct dtv_entry {
    uintptr_t block, allocation;
} dtv_entry;

/* The kernel compares the word, and then wakes and moves no waiter. */
static bool is_readable(uintptr_t address)
{
    KEEP_ERRNO;
    uintptr_t word = address & ~(WORD - 1);
    uint32_t other = 0;
    VALGRIND_DISABLE_ERROR_REPORTING;
    bool readable = syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0L, 0L, &other, 0L) == 0 || errno == EAGAIN;
    VALGRIND_ENABLE_ERROR_REPORTING;
    return readable;
}

typedef struct walk {
    range_visitor *visit;
    void *context;
    bool probes;
} walk;

static void visit_range(const walk *self, uintptr_t start, uintptr_t end)
{
    uintptr_t readable = self->probes ? start : end;
    while (readable < end && is_readable(readable))
        readable = round_up(readable + 1, PAGE);
    if (start < MIN(readable, end))
        self->visit(self->context, start, MIN(readable, end));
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

/* Without what is read-only after relocation, and without the barrier's table. */
static void visit_data(const walk *self, const loaded_object *object)
{
    const ElfW(Phdr) *relro = find_header(object, PT_GNU_RELRO);
    address_range constant = relro ? segment_of(object, relro) : (address_range){0};
    address_range table = {(uintptr_t)lull_barrier_table_v1_, (uintptr_t)lull_barrier_table_v1_ + LULL_GRANULE_MASK_};
    for (const ElfW(Phdr) *header = object->headers; header < object->headers + object->header_count; header++) {
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_W))
            continue;
        address_range data = segment_of(object, header);
        if (constant.start <= data.start)
            data.start = MAX(data.start, constant.end);
        if (data.start <= table.start && table.end < data.end) {
            visit_range(self, data.start, table.start);
            data.start = table.end;
        }
        visit_range(self, data.start, data.end);
    }
}

/* A thread may be stopped while it replaces its vector, and an entry may be left from a module that has gone. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t dynamic_block(const mutator *thread, size_t module)
{
#ifdef __x86_64__
    const dtv_entry *vector = ((const dtv_entry *const *)thread->thread_pointer)[1];
#else
    const dtv_entry *vector = ((const dtv_entry *const *)thread->thread_pointer)[0];
#endif
    return module && module <= vector[-1].block ? vector[module].block : 0;
}

static void visit_unless_on_stack(const walk *self, const mutator *thread, uintptr_t start, size_t bytes)
{
    if (start < thread->stack_low || start + bytes > thread->stack_high)
        visit_range(self, start, start + bytes);
}

static void visit_thread_locals(const walk *self, const loaded_object *object, const registry *threads)
{
    const ElfW(Phdr) *tls = find_header(object, PT_TLS);
    walk blocks = {self->visit, self->context, .probes = self->probes || !object->tls_offset};
    FOR_EACH_MUTATOR (thread, threads) {
        if (!tls)
            return;
        uintptr_t block = thread->has_ended    ? 0
                          : object->tls_offset ? (uintptr_t)thread->thread_pointer + (uintptr_t)object->tls_offset
                                               : dynamic_block(thread, object->tls_module);
        if (block && block != UINTPTR_MAX) /* which says that the thread has not used it */
            visit_unless_on_stack(&blocks, thread, block, tls->p_memsz);
    }
}

static void visit_keys(const walk *self, const globals *all, const registry *threads)
{
    walk later = {self->visit, self->context, .probes = true}; /* an ending thread frees them */
    FOR_EACH_MUTATOR (thread, threads) {
        const uintptr_t *blocks = (const uintptr_t *)((uintptr_t)thread->thread_pointer + (uintptr_t)all->keys_offset);
        for (size_t i = 0; !thread->has_ended && i < KEY_BLOCKS; i++)
            if (blocks[i])
                visit_unless_on_stack(i ? &later : self, thread, blocks[i], KEY_BLOCK_BYTES);
    }
}

/* A field that glibc describes for debuggers, as its width, its count and its offset. */
static ptrdiff_t read_field(const struct link_map *map, const uint32_t *field)
{
    return field ? *(const ptrdiff_t *)((uintptr_t)map + field[2]) : 0;
}

/* False for one that is not relocated yet, or no longer mapped: it holds nothing of the heap's. */
static bool describe_library(const globals *self, const struct link_map *map, bool probes, loaded_object *library)
{
    struct dl_find_object found;
    if (_dl_find_object(map->l_ld, &found) != 0)
        return false;
    const ElfW(Ehdr) *file = found.dlfo_map_start;
    if ((probes && !is_readable((uintptr_t)file)) || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    ptrdiff_t distance = MAX(read_field(map, self->tls_offset_field), 0);
#ifdef __x86_64__
    distance = -distance;
#endif
    *library = (loaded_object){map->l_addr, (const void *)((uintptr_t)file + file->e_phoff), file->e_phnum,
                               (size_t)read_field(map, self->tls_module_field), distance};
    return true;
}

/* Their megabytes of tables name no object. */
static bool is_ours(const struct link_map *map)
{
    const char *name = basename(map->l_name);
    return strncmp(name, "liblull.so", strlen("liblull.so")) == 0 ||
           strncmp(name, "liblull-jemalloc.so", strlen("liblull-jemalloc.so")) == 0;
}

typedef struct filter {
    const globals *all;
    const walk *next;
} filter;

static void visit_unless_large(void *context, uintptr_t start, uintptr_t end)
{
    const filter *self = context;
    for (const address_range *large = self->all->large; large < self->all->large + self->all->large_count; large++)
        if (large->start <= start && end <= large->end)
            return;
    visit_range(self->next, start, end);
}

static void visit_objects(const globals *self, bool with_data, const registry *threads, range_visitor *visit,
                          void *context)
{
    ASSERT_IN(WORLD_STOPPED);
    walk steady = {visit, context, .probes = false};
    if (with_data)
        visit_data(&(walk){visit_unless_large, &(filter){self, &steady}, .probes = false}, &self->program);
    visit_thread_locals(&steady, &self->program, threads);
    visit_keys(&steady, self, threads);
    const struct link_map *program = _r_debug.r_map;
    for (const struct r_debug_extended *space = (const void *)&_r_debug; space;
         space = space->base.r_version > 1 ? space->r_next : NULL) {
        walk libraries = {visit, context, .probes = space->base.r_state == RT_DELETE};
        for (const struct link_map *map = space->base.r_map; map; map = map->l_next) {
            loaded_object library;
            if (map != program && describe_library(self, map, libraries.probes, &library) && !is_ours(map)) {
                if (with_data)
                    visit_data(&libraries, &library);
                visit_thread_locals(&libraries, &library, threads);
            }
        }
    }
}

void globals_visit(const globals *self, const registry *threads, range_visitor *visit, void *context)
{
    visit_objects(self, true, threads, visit, context);
}

void globals_visit_data(const globals *self, range_visitor *visit, void *context)
{
    registry nobody = {.mutators = CDS_LIST_HEAD_INIT(nobody.mutators)};
    visit_objects(self, true, &nobody, visit, context);
    for (const address_range *large = self->large; large < self->large + self->large_count; large++)
        visit(context, large->start, large->end);
}

void globals_visit_thread(const globals *self, const mutator *thread, range_visitor *visit, void *context)
{
    registry alone = {.mutators = CDS_LIST_HEAD_INIT(alone.mutators)};
    mutator without_stack = {.thread_pointer = thread->thread_pointer, .has_ended = thread->has_ended};
    cds_list_add(&without_stack.link, &alone.mutators);
    visit_objects(self, false, &alone, visit, context);
}

static int describe_program(struct dl_phdr_info *first, UNUSED size_t size, void *program)
{
    ptrdiff_t tls_offset = first->dlpi_tls_data ? (char *)first->dlpi_tls_data - (char *)__builtin_thread_pointer() : 0;
    *(loaded_object *)program =
        (loaded_object){first->dlpi_addr, first->dlpi_phdr, first->dlpi_phnum, first->dlpi_tls_modid, tls_offset};
    return 1;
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
    dl_iterate_phdr(describe_program, &self->program);
    visit_data(&(walk){note_if_large, self, .probes = false}, &self->program);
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
