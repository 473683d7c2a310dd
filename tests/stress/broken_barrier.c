/* Preloaded over the library, this leaves a program with no write barrier. */
#include <lull.h>

void lull_store_slow_(void **slot, const void *value)
{
    __atomic_store_n(slot, (void *)value, __ATOMIC_RELEASE);
}
