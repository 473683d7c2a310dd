/* Kinds, descriptors and mark procedures, as lull's layouts. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PROCEDURES = 64, RESERVED_PROCEDURES = 8, FREE_LIST_WORDS = 512 };
enum { TAG_BITS = 2, PROCEDURE_BITS = 6, WORD_BITS = 64, BITMAP_BITS = WORD_BITS - TAG_BITS };
enum { BY_LENGTH, BY_BITMAP, BY_PROCEDURE, PER_OBJECT, TAGS = 3 };
enum { INDIRECTION_BIAS = 16, TYPE_BUCKETS = 256 };
/* A reserved procedure's number, for a bitmap that is too long for a descriptor. Its environment is the layout. */
enum { LONG_BITMAP = RESERVED_PROCEDURES - 1 };

typedef void *mark_procedure(word *object, void *top, void *limit, word environment);

typedef struct shape {
    lull_layout layout;
    word descriptor, bitmap;
    bool adds_size;
    int kind;
    struct shape *next; /* in its bucket */
} shape;

static mark_procedure *procedures[MOST_PROCEDURES];
static unsigned procedure_count = RESERVED_PROCEDURES;
static shape kinds[MOST_KINDS];
static unsigned kind_count = FIRST_NEW_KIND;
/* Of explicitly typed objects. A bucket only gains shapes, at its head, with the lock. */
static shape *_Atomic types[TYPE_BUCKETS];

EXPORTED int GC_gcj_kind, GC_gcj_debug_kind;

static void *allocate_table(size_t bytes)
{
    void *table = calloc(1, bytes);
    if (!table)
        fail("could not describe a type: the process is out of memory");
    return table;
}

static const lull_layout *long_bitmap_of(word descriptor)
{
    return descriptor % (1 << (TAG_BITS + PROCEDURE_BITS)) == (LONG_BITMAP << TAG_BITS | BY_PROCEDURE)
               ? (const lull_layout *)(descriptor >> (TAG_BITS + PROCEDURE_BITS))
               : NULL;
}

/* The layout has no bitmap or length if the descriptor needs a procedure or the object. */
static bool decode(word descriptor, lull_layout *layout, word *bitmap)
{
    if (long_bitmap_of(descriptor)) {
        *layout = *long_bitmap_of(descriptor);
    } else if ((descriptor & TAGS) == BY_LENGTH) {
        layout->words = descriptor / sizeof(word);
    } else if ((descriptor & TAGS) == BY_BITMAP) { /* whose highest bit is for the first word */
        *bitmap = 0;
        for (unsigned bit = 0; bit < BITMAP_BITS; bit++)
            *bitmap |= (descriptor >> (WORD_BITS - 1 - bit) & 1) << bit;
        layout->bitmap = bitmap;
        layout->words = BITMAP_BITS;
    } else {
        return false;
    }
    return true;
}

/* 0 for an object that has no type yet. */
static word descriptor_in(const char *object, word descriptor)
{
    long offset = (long)(descriptor & ~(word)TAGS);
    if (offset >= 0)
        return *(const word *)(object + offset);
    const char *type = *(const char *const *)object;
    return type ? *(const word *)(type - offset - INDIRECTION_BIAS) : 0;
}

static void trace(void *object, size_t bytes, const lull_layout *described)
{
    static char mark_stack[2]; /* which a procedure only passes on */
    const shape *self = (const shape *)described;
    word descriptor = self->descriptor + (self->adds_size ? bytes : 0), bitmap, *words = object;
    while ((descriptor & TAGS) == PER_OBJECT)
        descriptor = descriptor_in(object, descriptor);
    lull_layout layout = {0};
    if (!decode(descriptor, &layout, &bitmap)) {
        word number = descriptor >> TAG_BITS;
        procedures[number % MOST_PROCEDURES](object, mark_stack, mark_stack + 1, number >> PROCEDURE_BITS);
    }
    for (size_t i = 0; i < layout.words && i < bytes / sizeof(word); i++)
        if (!layout.bitmap || layout.bitmap[i / WORD_BITS] >> i % WORD_BITS & 1)
            lull()->push(words + i, words + i + 1);
}

static void set_descriptor(shape *self, word descriptor, bool adds_size)
{
    self->descriptor = descriptor;
    self->adds_size = adds_size;
    if (adds_size && descriptor == BY_LENGTH)
        self->layout.words = SIZE_MAX;
    else if (adds_size || !decode(descriptor, &self->layout, &self->bitmap))
        self->layout.trace = trace;
}

EXPORTED void *GC_mark_and_push(void *object, void *top, UNUSED void *limit, UNUSED void **source)
{
    lull()->push(&object, &object + 1);
    return top;
}

/* Kinds */

EXPORTED void **GC_new_free_list(void)
{
    return allocate_table(FREE_LIST_WORDS * sizeof(void *));
}

EXPORTED unsigned GC_new_kind(UNUSED void **free_list, word descriptor, int adds_size, UNUSED int clears)
{
    LOCKED;
    if (kind_count == MOST_KINDS)
        fail("GC_new_kind: there are %d kinds already", MOST_KINDS);
    kinds[kind_count].kind = (int)kind_count;
    set_descriptor(&kinds[kind_count], descriptor, adds_size);
    return kind_count++;
}

EXPORTED unsigned GC_new_proc(mark_procedure *procedure)
{
    LOCKED;
    if (procedure_count == MOST_PROCEDURES)
        fail("GC_new_proc: there are %d mark procedures already", MOST_PROCEDURES);
    procedures[procedure_count] = procedure;
    return procedure_count++;
}

EXPORTED void **GC_new_free_list_inner(void) __attribute__((alias("GC_new_free_list")));
EXPORTED unsigned GC_new_kind_inner(void **, word, int, int) __attribute__((alias("GC_new_kind")));
EXPORTED unsigned GC_new_proc_inner(mark_procedure *) __attribute__((alias("GC_new_proc")));

static const lull_layout *layout_of(int kind)
{
    if (kind < 0 || kind >= MOST_KINDS || (kind >= FIRST_NEW_KIND && !kinds[kind].kind))
        fail("there is no kind %d: GC_new_kind makes one", kind);
    return kind < FIRST_NEW_KIND ? NULL : &kinds[kind].layout;
}

static bool is_scanned(int kind)
{
    return kind != KIND_ATOMIC && kind != KIND_ATOMIC_UNCOLLECTABLE;
}

EXPORTED void *GC_generic_malloc_uncollectable(size_t bytes, int kind)
{
    return allocate_uncollectable(bytes, is_scanned(kind), layout_of(kind));
}

/* A layout's word is the padding of its object. */
void *GC_generic_malloc(size_t bytes, int kind)
{
    if (kind == KIND_UNCOLLECTABLE || kind == KIND_ATOMIC_UNCOLLECTABLE)
        return GC_generic_malloc_uncollectable(bytes, kind);
    const lull_layout *layout = layout_of(kind);
    return allocate(layout ? bytes : padded(bytes), is_scanned(kind), layout);
}

EXPORTED void *GC_generic_malloc_ignore_off_page(size_t, int) __attribute__((alias("GC_generic_malloc")));
EXPORTED void *GC_generic_or_special_malloc(size_t, int) __attribute__((alias("GC_generic_malloc")));
EXPORTED void *GC_malloc_kind(size_t, int) __attribute__((alias("GC_generic_malloc")));
EXPORTED void *GC_malloc_kind_global(size_t, int) __attribute__((alias("GC_generic_malloc")));

int kind_of_layout(const lull_layout *layout)
{
    return ((const shape *)layout)->kind;
}

EXPORTED int GC_get_kind_and_size(const void *pointer, size_t *bytes)
{
    lull_plain_object object = lull()->find(pointer);
    if (bytes)
        *bytes = object.bytes;
    if (object.layout)
        return kind_of_layout(object.layout);
    if (lull()->is_kept(object.start))
        return object.is_scanned ? KIND_UNCOLLECTABLE : KIND_ATOMIC_UNCOLLECTABLE;
    return object.is_scanned ? KIND_NORMAL : KIND_ATOMIC;
}

/* Explicit types */

EXPORTED word GC_make_descriptor(const word *bitmap, size_t bits)
{
    while (bits && !(bitmap[(bits - 1) / WORD_BITS] >> (bits - 1) % WORD_BITS & 1))
        bits--;
    if (bits <= BITMAP_BITS) {
        word descriptor = bits ? BY_BITMAP : BY_LENGTH;
        for (size_t bit = 0; bit < bits; bit++)
            descriptor |= (*bitmap >> bit & 1) << (WORD_BITS - 1 - bit);
        return descriptor;
    }
    size_t bytes = (bits + WORD_BITS - 1) / WORD_BITS * sizeof(word);
    lull_layout *layout = allocate_table(sizeof *layout + bytes);
    *layout = (lull_layout){.bitmap = memcpy(layout + 1, bitmap, bytes), .words = bits};
    return ((word)layout << PROCEDURE_BITS | LONG_BITMAP) << TAG_BITS | BY_PROCEDURE;
}

/* acquire and release: a shape is whole before it is found. */
static const lull_layout *layout_for(word descriptor, size_t period)
{
    shape *_Atomic *bucket = &types[(descriptor + period) * 0x9E3779B97F4A7C15U >> 56];
    for (const shape *known = atomic_load_explicit(bucket, memory_order_acquire); known; known = known->next)
        if (known->descriptor == descriptor && known->layout.period == period)
            return &known->layout;
    shape *made = allocate_table(sizeof *made);
    made->kind = KIND_NORMAL;
    set_descriptor(made, descriptor, false);
    made->layout.period = period;
    LOCKED;
    made->next = atomic_load_explicit(bucket, memory_order_relaxed);
    atomic_store_explicit(bucket, made, memory_order_release);
    return &made->layout;
}

EXPORTED void *GC_malloc_explicitly_typed(size_t bytes, word descriptor)
{
    return allocate(bytes, true, layout_for(descriptor, 0));
}

EXPORTED void *GC_malloc_explicitly_typed_ignore_off_page(size_t, word)
    __attribute__((alias("GC_malloc_explicitly_typed")));

EXPORTED void *GC_calloc_explicitly_typed(size_t count, size_t size, word descriptor)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    const lull_layout *layout = size % sizeof(word) ? NULL : layout_for(descriptor, size / sizeof(word));
    /* Whatever a procedure would find, a conservative scan finds too. */
    return layout && !layout->trace ? allocate(bytes, true, layout) : GC_malloc(bytes);
}

/* Objects whose first word points to a type, which has their descriptor as its second */

EXPORTED void GC_init_gcj_malloc(int number, void *procedure)
{
    LOCKED;
    if (GC_gcj_kind)
        return;
    if (number < 0 || number >= MOST_PROCEDURES || number == LONG_BITMAP)
        fail("GC_init_gcj_malloc: %d is no number for a mark procedure", number);
    procedures[number] = (mark_procedure *)procedure;
    word descriptor = -(word)(sizeof(word) + INDIRECTION_BIAS) | PER_OBJECT;
    GC_gcj_kind = GC_gcj_debug_kind = (int)GC_new_kind(NULL, descriptor, false, true);
}

void *GC_gcj_malloc(size_t bytes, void *type)
{
    if (!GC_gcj_kind)
        fail("GC_gcj_malloc needs GC_init_gcj_malloc first");
    void **object = GC_generic_malloc(bytes > sizeof type ? bytes : sizeof type, GC_gcj_kind);
    if (object)
        *object = type;
    return object;
}

EXPORTED void *GC_gcj_malloc_ignore_off_page(size_t, void *) __attribute__((alias("GC_gcj_malloc")));
