#include "collectors/parts/verify_escapes.h"

#include "collectors/parts/verify.h"
#include "heap/locate.h"
#include "heap/types.h"
#include "support/data_symbols.h"
#include "support/foreign_memory.h"
#include "support/memcheck.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_TARGETS = 1 << 16, BUCKETS = 1 << 12, MOST_REPORTS = 64, PRINTED_WORDS = 8 };

typedef struct target {
    uintptr_t pointer, object;
    uint64_t fingerprint;
    const char *type;
    uint32_t next; /* in its bucket */
    bool has_gone;
} target;

typedef void pointer_visitor(escapes *self, const uintptr_t *word, uintptr_t holder);

struct escapes {
    const parts *parts;
    globals globals;
    root_release releases[ROOT_RELEASES];
    pointer_visitor *visit;
    address_range range; /* the globals that are being visited */
    /* A variable by its addresses; a field by its layout and offset, as a range that no address is in. */
    address_range reported[MOST_REPORTS];
    size_t report_count;
    uint32_t target_count, buckets[BUCKETS];
    target targets[MOST_TARGETS + 1]; /* index 0 is none */
};

escapes *escapes_new(const parts *parts)
{
    escapes *self = mapping_new(sizeof *self, "the verifier");
    if (!self || !globals_init(&self->globals)) {
        escapes_free(self);
        return NULL;
    }
    self->globals.large_count = 0; /* so that those are visited with the rest */
    self->parts = parts;
    parts->roots->releases = self->releases;
    return self;
}

void escapes_free(escapes *self)
{
    mapping_free(self, sizeof *self);
}

/* Globals have red zones, and threads that are not attached may be writing them. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t read_word(const uintptr_t *word)
{
    return *(const volatile uintptr_t *)word; /* NOLINT(clang-analyzer-core.NullDereference) */
}

static void visit_words(escapes *self, uintptr_t start, uintptr_t end, uintptr_t holder, const layout *type)
{
    for (const uintptr_t *word = (const uintptr_t *)round_up(start, WORD); (uintptr_t)(word + 1) <= end; word++)
        if (heap_contains(self->parts->heap, read_word(word)) &&
            !(type && layout_field_at(type, ((uintptr_t)word - holder) / WORD)))
            self->visit(self, word, holder);
}

static void visit_readable(void *self, uintptr_t start, uintptr_t end)
{
    visit_words(self, start, end, 0, NULL);
}

static void visit_globals(void *context, uintptr_t start, uintptr_t end)
{
    escapes *self = context;
    self->range = (address_range){start, end};
    foreign_visit_readable(start, end, visit_readable, self);
}

/* lull_malloc_bytes does not clear its memory, so only poison tells the program's words from an earlier object's. */
static void visit_object(void *context, uintptr_t object)
{
    escapes *self = context;
    uint64_t header = header_of(object);
    if (header != PLAIN_HEADER && (header != PLAIN_BYTES_HEADER || self->parts->heap->poisons))
        visit_words(self, object, object_end(object, header), object, layout_of(header));
}

static void visit_plain_bytes(escapes *self, size_t index)
{
    const heap *heap = self->parts->heap;
    for (uintptr_t word = heap_region_start(heap, index); word < heap_region_end(heap, index); word += WORD) {
        uintptr_t holder =
            heap_contains(heap, read_word((const uintptr_t *)word)) ? heap_object_containing(heap, word) : 0;
        if (holder)
            self->visit(self, (const uintptr_t *)word, holder);
    }
}

/* Visits the words that point into the heap and that no collection looks at. */
static void visit_untraced(escapes *self, pointer_visitor *visit)
{
    ASSERT_IN(WORLD_STOPPED);
    const heap *heap = self->parts->heap;
    self->visit = visit;
    VALGRIND_DISABLE_ERROR_REPORTING; /* padding is read with the rest */
    if (!heap_has_plain(heap))
        globals_visit(&self->globals, self->parts->threads, true, visit_globals, self);
    verify_visit_objects(self->parts, visit_object, self);
    for (size_t index = 0; heap->poisons && index < load_relaxed(heap->region_end); index++)
        if (heap_kind(heap, index) == REGION_PLAIN_BYTES)
            visit_plain_bytes(self, index);
    VALGRIND_ENABLE_ERROR_REPORTING;
}

static const layout *type_of(const heap *heap, uintptr_t object)
{
    region_kind kind = heap_kind_of(heap, object);
    return !kind_has(kind, HAS_BLOCKS) ? layout_of(header_of(object))
                                       : type_layouts[kind == REGION_PLAIN ? TYPE_PLAIN : TYPE_PLAIN_BYTES];
}

/* Of what a pause leaves as it is. It tells an object from the one that a compaction slides to its address. */
static uint64_t fingerprint_of(const heap *heap, uintptr_t object)
{
    const layout *type = type_of(heap, object);
    uint64_t print = (uintptr_t)type;
    size_t words = type && !header_is_plain(type->header) ? (object_end(object, header_of(object)) - object) / WORD : 0;
    /* Threads that are not attached may be writing into an object that cannot move. */
    for (size_t word = 0; heap_has(heap, object, IS_MOVABLE) && word < MIN(words, PRINTED_WORDS); word++)
        print = hash_mix(print + (layout_field_at(type, word) ? 0 : read_word((const uintptr_t *)object + word)));
    return print + words;
}

static bool was_released(const escapes *self, uintptr_t address)
{
    for (const root_release *each = self->releases; each < self->releases + ROOT_RELEASES; each++)
        if (address - load_relaxed(each->start) < load_relaxed(each->bytes))
            return true;
    return false;
}

static bool is_in_a_stack_or_range(const parts *parts, uintptr_t address)
{
    bool found = false;
    FOR_EACH_MUTATOR (thread, parts->threads)
        found |= mutator_owns(thread, (const void *)address) || address - thread->handler.low < thread->handler.bytes;
    const lull_fiber *fiber;
    cds_list_for_each_entry (fiber, &parts->fibers->all, link)
        found |= address >= fiber->low && address < fiber->high;
    const root_range *range;
    cds_list_for_each_entry (range, &parts->roots->ranges, link)
        found |= address - (uintptr_t)range->start < range->bytes;
    return found;
}

#ifdef __x86_64__
/* Whether a global lies in a ucontext_t, which points into itself, or in a jmp_buf, whose seventh word is a stack
 * pointer as glibc mangles it. */
static bool is_saved_register(const escapes *self, const uintptr_t *word)
{
    enum { JUMP_STACK_POINTER = 6, MANGLING_ROTATION = 17, POINTER_GUARD = 6 };
    const size_t to_memory = offsetof(ucontext_t, __fpregs_mem) - offsetof(ucontext_t, uc_mcontext.fpregs);
    uintptr_t guard = read_word((const uintptr_t *)__builtin_thread_pointer() + POINTER_GUARD);
    for (const uintptr_t *later = word + 1; later <= word + NGREG && (uintptr_t)(later + 1) <= self->range.end;
         later++) {
        uintptr_t value = read_word(later);
        uintptr_t stack = (value >> MANGLING_ROTATION | value << (64 - MANGLING_ROTATION)) ^ guard;
        if (value == (uintptr_t)later + to_memory ||
            (later <= word + JUMP_STACK_POINTER && is_in_a_stack_or_range(self->parts, stack)))
            return true;
    }
    return false;
}
#else
static bool is_saved_register(UNUSED const escapes *self, UNUSED const uintptr_t *word)
{
    return false;
}
#endif

static bool is_excused(const escapes *self, const uintptr_t *word, uintptr_t holder)
{
    return is_in_a_stack_or_range(self->parts, (uintptr_t)word) || (!holder && is_saved_register(self, word)) ||
           was_released(self, read_word(word)) || (!holder && was_released(self, (uintptr_t)word));
}

static bool is_reported(const escapes *self, address_range key)
{
    for (const address_range *each = self->reported; each < self->reported + self->report_count; each++)
        if ((each->start == key.start && each->end == key.end) || (each->start <= key.start && key.start < each->end))
            return true;
    return self->report_count == MOST_REPORTS;
}

static data_symbol name_thread_local(const escapes *self, uintptr_t address)
{
    data_symbol symbol = {0};
    FOR_EACH_MUTATOR (thread, self->parts->threads) {
        uintptr_t block = (uintptr_t)thread->thread_pointer + (uintptr_t)self->globals.program.tls_offset;
        if (self->globals.program.tls_offset && block == self->range.start)
            symbol = data_symbol_find("/proc/self/exe", address - block, true);
    }
    return symbol;
}

static void report_variable(escapes *self, uintptr_t address, const char *type)
{
    struct dl_find_object module;
    bool is_global = _dl_find_object((void *)address, &module) == 0;
    const char *path = is_global && *module.dlfo_link_map->l_name ? module.dlfo_link_map->l_name : "/proc/self/exe";
    data_symbol symbol = is_global ? data_symbol_find(path, address - module.dlfo_link_map->l_addr, false)
                                   : name_thread_local(self, address);
    char place[sizeof symbol.name + 32];
    if (*symbol.name)
        snprintf(place, sizeof place, symbol.bytes > WORD ? "%s, at offset %zu," : "%s", symbol.name, symbol.offset);
    else
        snprintf(place, sizeof place, "at %p", (void *)address);
    address_range whole =
        *symbol.name ? (address_range){address - symbol.offset, address - symbol.offset + symbol.bytes} : self->range;
    self->reported[self->report_count++] = whole;
    if ((uintptr_t)self->parts - whole.start < whole.end - whole.start) /* the host's malloc has lull's tables there */
        return;
    error_warn(
        "the %s %s points to an object of type %s that has moved or died: keep a handle there (lull_handle_new), "
        "or clear the pointer when its use ends",
        is_global ? "global" : "thread-local", place, type);
}

static void report(escapes *self, const uintptr_t *word, uintptr_t holder, const char *type)
{
    const layout *shape = holder ? type_of(self->parts->heap, holder) : NULL;
    size_t offset = (uintptr_t)word - holder;
    bool is_bytes = shape && !shape->bytes, is_tail = shape && offset >= shape->bytes;
    address_range key = {(uintptr_t)word, (uintptr_t)(word + 1)};
    if (shape)
        key = (address_range){~(uintptr_t)shape, MIN(offset, shape->bytes)};
    if (is_reported(self, key) || is_excused(self, word, holder))
        return;
    if (!shape) {
        report_variable(self, (uintptr_t)word, type);
        return;
    }
    self->reported[self->report_count++] = key;
    if (is_bytes)
        error_warn("memory from %s holds at offset %zu a pointer to an object of type %s that has moved or died: that "
                   "memory is never scanned, so use lull_array_new, a type with references, or lull_malloc",
                   shape == type_layouts[TYPE_BYTES] ? "lull_alloc_bytes" : shape->name, offset, type);
    else
        error_warn("the plain %s of %s at offset %zu points to an object of type %s that has moved or died: make it a "
                   "LULL_REF, in no union with plain data, and list it in %s",
                   is_tail ? "tail" : "field", shape->name, offset, type,
                   is_tail ? "LULL_TYPE_REFS or the element's LULL_TYPE" : "LULL_TYPE");
}

static uint32_t *bucket_for(escapes *self, uintptr_t pointer)
{
    return &self->buckets[hash_mix(pointer) % BUCKETS];
}

static const target *find_target(escapes *self, uintptr_t pointer)
{
    uint32_t index = *bucket_for(self, pointer);
    while (index && self->targets[index].pointer != pointer)
        index = self->targets[index].next;
    return index ? &self->targets[index] : NULL;
}

static uintptr_t object_at(const heap *heap, uintptr_t pointer)
{
    uintptr_t object = heap_object_containing(heap, pointer);
    return object && object <= pointer && type_of(heap, object) ? object : 0;
}

static void note_target(escapes *self, const uintptr_t *word, UNUSED uintptr_t holder)
{
    const heap *heap = self->parts->heap;
    uintptr_t pointer = read_word(word);
    uintptr_t object = self->target_count < MOST_TARGETS && !find_target(self, pointer) ? object_at(heap, pointer) : 0;
    if (!object || heap_kind_of(heap, object) == REGION_PERMANENT)
        return;
    uint32_t *bucket = bucket_for(self, pointer);
    self->targets[++self->target_count] =
        (target){pointer, object, fingerprint_of(heap, object), type_of(heap, object)->name, .next = *bucket};
    *bucket = self->target_count;
}

void escapes_note_targets(escapes *self)
{
    self->target_count = 0;
    memset(self->buckets, 0, sizeof self->buckets);
    visit_untraced(self, note_target);
}

static void report_if_vacated(escapes *self, const uintptr_t *word, uintptr_t holder)
{
    const target *found = find_target(self, read_word(word));
    if (found && found->has_gone)
        report(self, word, holder, found->type);
}

void escapes_report_vacated(escapes *self)
{
    const heap *heap = self->parts->heap;
    bool any = false;
    for (target *each = self->targets + 1; each <= self->targets + self->target_count; each++) {
        each->has_gone = object_at(heap, each->pointer) != each->object ||
                         (!load_relaxed(heap_region_of(heap, each->object)->pins) &&
                          fingerprint_of(heap, each->object) != each->fingerprint);
        any |= each->has_gone;
    }
    if (any)
        visit_untraced(self, report_if_vacated);
}

static bool is_unmarked(const heap *heap, uintptr_t object)
{
    return heap_in_snapshot(heap, object) && !heap_is_marked(heap, object);
}

/* Marking does not tell whether a young holder is alive. */
static void report_if_unmarked(escapes *self, const uintptr_t *word, uintptr_t holder)
{
    const heap *heap = self->parts->heap;
    uintptr_t object = object_at(heap, read_word(word));
    if (object && is_unmarked(heap, object) && !heap_has(heap, holder, IS_YOUNG) && !is_unmarked(heap, holder))
        report(self, word, holder, type_of(heap, object)->name);
}

void escapes_report_unmarked(escapes *self)
{
    visit_untraced(self, report_if_unmarked);
}
