/* What lull's copy of jemalloc calls in place of libc. See make/jemalloc.mk. */
#include <stddef.h>

/* In the order of pthread_atfork's arguments. lull runs them from its own handlers, when it can. */
void (*lull_jemalloc_fork_handlers[3])(void);

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    lull_jemalloc_fork_handlers[0] = before;
    lull_jemalloc_fork_handlers[1] = in_parent;
    lull_jemalloc_fork_handlers[2] = in_child;
    return 0;
}

/* MALLOC_CONF is for the host's allocator. It would make this one print statistics or start threads too. */
char *__wrap_secure_getenv(const char *name)
{
    (void)name;
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
