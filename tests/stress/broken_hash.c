/* Preloaded over the library, this gives an object another identity hash at every call. */
#include <lull.h>

uint64_t lull_identity_hash(const void *object)
{
    static uint64_t calls;
    return (uintptr_t)object + __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
}
