#include "heap/types.h"

#include "support/metadata.h"
#include "support/reentry.h"

#include <pthread.h>
#include <string.h>

enum { MOST_RUNS = 1024 }; /* finding a word's field takes a search of them */

static const field_run only_slot = {"slot", 0, 1};
static const layout slot_layout = {.name = "slot", .bytes = WORD, .runs = &only_slot, .run_count = 1};
static const layout bytes_layout = {.header = LULL_BYTES_HEADER_, .name = "bytes"};
static const layout array_layout = {.header = (uint64_t)TYPE_ARRAY << TYPE_SHIFT | HEADER_COMPLEX,
                                    .name = "lull_array",
                                    .bytes = sizeof(lull_array),
                                    .tail = &slot_layout,
                                    .tail_first = 1};

static const layout plain_layout = {.header = PLAIN_HEADER, .name = "lull_malloc"};
static const layout plain_bytes_layout = {.header = PLAIN_BYTES_HEADER, .name = "lull_malloc_bytes"};

const layout *type_layouts[TYPE_MASK + 1] = {[TYPE_BYTES] = &bytes_layout,
                                             [TYPE_ARRAY] = &array_layout,
                                             [TYPE_PLAIN] = &plain_layout,
                                             [TYPE_PLAIN_BYTES] = &plain_bytes_layout};
static size_t type_count = TYPE_PLAIN_BYTES + 1;
static pthread_mutex_t types_lock = PTHREAD_MUTEX_INITIALIZER;

/* The struct that the field embeds, or null. */
static lull_type_ *embedded_in(const lull_field_ *field)
{
    return field->count & LULL_EMBEDS_ ? (lull_type_ *)field[1].name : NULL;
}

static const lull_field_ *next_field(const lull_field_ *field)
{
    return field + (embedded_in(field) ? 2 : 1);
}

static size_t elements_of(const lull_field_ *field)
{
    return (field->count & ~LULL_EMBEDS_) * WORD / MAX(embedded_in(field)->size, 1);
}

/* A layout that is being made. Its runs and its names follow it in one block. */
typedef struct draft {
    layout *copy;
    field_run *runs;
    char *text;
} draft;

static draft draft_new(const lull_type_ *type)
{
    size_t count = 0, text_bytes = strlen(type->name) + 1;
    for (const lull_field_ *field = type->fields; field->name; field = next_field(field)) {
        const layout *inner = embedded_in(field) ? layout_of(embedded_in(field)->header) : &slot_layout;
        count += inner->run_count * (embedded_in(field) ? elements_of(field) : 1);
        for (size_t i = 0; i < inner->run_count; i++)
            text_bytes += strlen(field->name) + strlen(inner->runs[i].name) + 2;
    }
    if (count > MOST_RUNS)
        error_fatal("LULL_TYPE(%s) embeds %zu reference fields, and the limit is %d: make a long array the type's tail",
                    type->name, count, MOST_RUNS);
    layout *copy = metadata_allocate(sizeof *copy + count * sizeof(field_run) + text_bytes);
    if (!copy)
        error_fatal("could not register the type %s: %s", type->name, error_last());
    field_run *runs = (field_run *)(copy + 1);
    char *text = (char *)(runs + count);
    *copy = (layout){.name = text, .bytes = type->size, .alignment = type->alignment, .runs = runs};
    return (draft){copy, runs, stpcpy(text, type->name) + 1};
}

/* Adds the run at `offset`, under the name that the draft's text starts with. */
static void add_run(const draft *self, size_t offset, size_t count)
{
    layout *copy = self->copy;
    if (offset % WORD || copy->bytes % WORD)
        error_fatal("the reference %s.%s is not aligned: a packed struct cannot hold a LULL_REF", copy->name,
                    self->text);
    field_run run = {self->text, offset / WORD, count};
    for (const field_run *other = self->runs; other < self->runs + copy->run_count; other++)
        if (run.first < other->first + other->count && other->first < run.first + run.count &&
            (run.first < other->first || run.first + run.count > other->first + other->count))
            error_fatal("LULL_TYPE(%s) lists %s and %s, which overlap", copy->name, other->name, run.name);
    if (!layout_run_at(copy, run.first)) /* not listed twice, nor one arm of a union of references */
        self->runs[copy->run_count++] = run;
}

static void add_embedded(draft *self, const lull_field_ *field)
{
    const layout *inner = layout_of(embedded_in(field)->header);
    if (inner->tail)
        error_fatal("LULL_TYPE(%s) embeds %s, which has a tail", self->copy->name, inner->name);
    for (const field_run *run = inner->runs; run < inner->runs + inner->run_count; run++) {
        char *end = stpcpy(stpcpy(stpcpy(self->text, field->name), "."), run->name);
        for (size_t i = 0; i < elements_of(field); i++)
            add_run(self, field->offset + i * inner->bytes + run->first * WORD, run->count);
        self->text = end + 1;
    }
}

static layout *layout_copy(const lull_type_ *type)
{
    draft self = draft_new(type);
    for (const lull_field_ *field = type->fields; field->name; field = next_field(field)) {
        if (embedded_in(field)) {
            add_embedded(&self, field);
        } else {
            char *end = stpcpy(self.text, field->name);
            add_run(&self, field->offset, field->count);
            self.text = end + 1;
        }
    }
    layout *copy = self.copy;
    bool fits_map = true;
    for (const field_run *run = copy->runs; run < copy->runs + copy->run_count; run++) {
        if (run->first + run->count <= MAP_WORDS)
            copy->header |= (((uint64_t)1 << run->count) - 1) << run->first << MAP_SHIFT;
        else
            fits_map = false;
    }
    if (type->tail_element && layout_of(type->tail_element->header)->run_count) {
        if (type->tail_offset % WORD)
            error_fatal("the tail of %s is not aligned: a packed struct cannot hold a LULL_REF", type->name);
        copy->tail = layout_of(type->tail_element->header);
        copy->tail_first = type->tail_offset / WORD;
    }
    if (!fits_map || copy->tail)
        copy->header = HEADER_COMPLEX;
    if (type->alignment > WORD)
        copy->header |= HEADER_ALIGNED;
    return copy;
}

static bool layouts_equal(const layout *first, const layout *second)
{
    if (first->bytes != second->bytes || first->run_count != second->run_count || first->tail != second->tail ||
        first->tail_first != second->tail_first || first->alignment != second->alignment ||
        strcmp(first->name, second->name) != 0)
        return false;
    for (size_t i = 0; i < first->run_count; i++)
        if (first->runs[i].first != second->runs[i].first || first->runs[i].count != second->runs[i].count)
            return false;
    return true;
}

static void register_one(lull_type_ *type)
{
    if (type->header)
        return;
    /* Constructors of equal priority run in no promised order. */
    if (type->tail_element)
        register_one(type->tail_element);
    for (const lull_field_ *field = type->fields; field->name; field = next_field(field))
        if (embedded_in(field))
            register_one(embedded_in(field));
    layout *copy = layout_copy(type);
    size_t index = TYPE_ARRAY + 1;
    while (index < type_count && !layouts_equal(type_layouts[index], copy))
        index++;
    if (index > TYPE_MASK)
        error_fatal("could not register the type %s: a process may have %d types", type->name,
                    TYPE_MASK - TYPE_PLAIN_BYTES);
    if (index < type_count) {
        metadata_free(copy);
    } else {
        copy->header |= (uint64_t)index << TYPE_SHIFT;
        type_layouts[type_count++] = copy;
    }
    type->header = type_layouts[index]->header;
}

void types_register(lull_type_ *type)
{
    NOT_REENTRANT;
    pthread_mutex_lock(&types_lock);
    register_one(type);
    pthread_mutex_unlock(&types_lock);
}

void types_lock_for_fork(void)
{
    pthread_mutex_lock(&types_lock);
}

void types_unlock_after_fork(void)
{
    pthread_mutex_unlock(&types_lock);
}

const field_run *layout_run_at(const layout *type, size_t word)
{
    for (const field_run *run = type->runs; run < type->runs + type->run_count; run++)
        if (word - run->first < run->count)
            return run;
    return NULL;
}

const char *layout_field_at(const layout *type, size_t word)
{
    const field_run *run = type->tail && word >= type->tail_first
                               ? layout_run_at(type->tail, (word - type->tail_first) % (type->tail->bytes / WORD))
                               : layout_run_at(type, word);
    return run ? run->name : NULL;
}
