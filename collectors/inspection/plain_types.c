#include "collectors/inspection/plain_types.h"

#include "heap/plain.h"

#include <stdio.h>
#include <string.h>

static struct {
    layout type;
    char name[32];
} classes[PLAIN_KINDS * PLAIN_CLASSES];

static void name_classes(void)
{
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        const layout *large = type_layouts[i / PLAIN_CLASSES == PLAIN_SCANNED ? TYPE_PLAIN : TYPE_PLAIN_BYTES];
        size_t bytes = plain_class_bytes[i % PLAIN_CLASSES];
        (void)snprintf(classes[i].name, sizeof classes[i].name, "%s/%zu", large->name, bytes);
        classes[i].type = (layout){.header = large->header, .name = classes[i].name, .bytes = bytes};
    }
}

void plain_types_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_classes);
}

const layout *type_numbered(size_t number)
{
    return number <= TYPE_MASK ? type_layouts[number] : &classes[number - TYPE_MASK - 1].type;
}

unsigned type_number_of(const heap *heap, uintptr_t object)
{
    region_kind kind = heap_kind_of(heap, object);
    if (!kind_has(kind, HAS_BLOCKS))
        return header_of(object) >> TYPE_SHIFT & TYPE_MASK;
    return TYPE_MASK + 1 + (kind == REGION_PLAIN ? PLAIN_SCANNED : PLAIN_BYTES) * PLAIN_CLASSES +
           heap_plain_block(heap, object)->size_class;
}

bool type_is_named(const layout *type, const char *name)
{
    return strcmp(type->name, name) == 0 || strcmp(layout_of(type->header)->name, name) == 0;
}
