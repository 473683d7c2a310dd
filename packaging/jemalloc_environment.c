/* MALLOC_CONF is for the host's allocator. It would make lull's copy print statistics or start threads too. */
#include <stddef.h>

char *__wrap_secure_getenv(const char *name) /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
{
    (void)name;
    return NULL;
}
