/* Objects that are born with a finalizer, and kinds whose procedure is asked before an object is reclaimed.
 *
 * An object of such a kind has a finalizer, which asks. Setting its mark bit registers that again, and so cancels a
 * call that is queued already. */
#include "layer.h"

typedef struct closure {
    finalizer_function *function;
    void *data;
} closure;

static void call_closure(void *object, void *data)
{
    const closure *self = data;
    self->function(object, self->data);
}

EXPORTED void GC_init_finalized_malloc(void)
{
    lull();
}

EXPORTED void *GC_finalized_malloc(size_t bytes, closure *finalizer)
{
    void *object = GC_malloc(bytes);
    register_finalizer((lull_finalizer){call_closure, object, finalizer}, LULL_BEFORE_REFERENTS, NULL, NULL);
    return object;
}

typedef struct disclaimer {
    int (*keeps)(void *object);
    lull_finalizer_order order;
} disclaimer;

static disclaimer disclaimers[MOST_KINDS];
static __thread const void *being_disclaimed;

EXPORTED void GC_register_disclaim_proc(int kind, int (*keeps)(void *object), int marks_from_all)
{
    if (kind < FIRST_NEW_KIND || kind >= MOST_KINDS)
        REFUSE("it needs a kind that GC_new_kind has made");
    LOCKED;
    disclaimers[kind] = (disclaimer){keeps, marks_from_all ? LULL_BEFORE_REFERENTS : LULL_UNORDERED};
}

static disclaimer *disclaimer_of(lull_plain_object object)
{
    disclaimer *own = object.layout ? &disclaimers[kind_of_layout(object.layout)] : NULL;
    return own && own->keeps ? own : NULL;
}

static void ask(void *object, void *data)
{
    const disclaimer *self = data;
    LOCKED;
    if (lull()->set_finalizer((lull_finalizer){ask, object, data}, self->order).function)
        return;
    being_disclaimed = object;
    if (!self->keeps(object))
        lull()->set_finalizer((lull_finalizer){.object = object}, self->order);
    being_disclaimed = NULL;
}

bool is_disclaimed(const void *object)
{
    return disclaimer_of(lull()->find(object)) != NULL;
}

void watch_if_disclaimed(const void *pointer, bool is_freed)
{
    lull_plain_object object = lull()->find(pointer);
    disclaimer *own = disclaimer_of(object);
    if (own)
        lull()->set_finalizer((lull_finalizer){is_freed ? NULL : ask, object.start, own}, own->order);
}

/* Only marked objects survive a collection. */
EXPORTED int GC_is_marked(const void *object)
{
    return object != being_disclaimed && GC_base((void *)object);
}
