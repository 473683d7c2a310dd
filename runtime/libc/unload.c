/* dlclose. A pause reads the globals of every library, so no thread may unmap one while it counts as stopped. */
#include "runtime/libc/exports.h"

#include <dlfcn.h>

static void *unload(void *library)
{
    return (void *)(intptr_t)LIBC(dlclose)(library);
}

EXPORTED(int, dlclose, void *library)
{
    const mutator *self = mutator_current();
    bool may_be_scanned = self && heap_has_plain(&runtime_collector()->heap);
    return (int)(intptr_t)(may_be_scanned ? lull_call_managed(unload, library) : unload(library));
}
