/* Toggle references: the program says before each stop whether an object is held strongly. The lock guards the list. */
#include "layer.h"

#include <stdlib.h>

enum { DROP, STRONG };

typedef struct toggle_ref {
    void *object; /* a link */
    bool is_strong;
    struct toggle_ref *next;
} toggle_ref;

static int (*decide)(void *object);
static toggle_ref *refs;

ACCESSORS(toggleref_func, decide)

EXPORTED int GC_toggleref_add(void *object, int is_strong)
{
    if (!decide)
        return SUCCESS;
    toggle_ref *ref = malloc(sizeof *ref);
    if (!ref)
        return NO_MEMORY;
    LOCKED;
    *ref = (toggle_ref){object, is_strong, refs};
    refs = ref;
    lull()->set_link_target(LULL_SHORT_LINK, &ref->object, (uintptr_t)object);
    return SUCCESS;
}

void update_toggle_refs(void)
{
    for (toggle_ref **place = &refs, *ref; decide && (ref = *place);) {
        int status = ref->object ? decide(ref->object) : DROP;
        ref->is_strong = status == STRONG;
        if (status != DROP) {
            place = &ref->next;
            continue;
        }
        lull()->set_link_target(LULL_SHORT_LINK, &ref->object, 0);
        *place = ref->next;
        free(ref);
    }
}

void push_toggle_refs(void)
{
    for (const toggle_ref *ref = refs; ref; ref = ref->next)
        if (ref->is_strong)
            lull()->push(&ref->object, &ref->object + 1);
}
