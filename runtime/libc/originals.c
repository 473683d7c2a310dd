/* Finding libc's own versions of the calls that lull exports. */
#include "runtime/libc/exports.h"

#include <dlfcn.h>
#include <string.h>
#include <threads.h>

/* Where libc is linked statically, the linker's --wrap defines these. */
#define WAIT(name, arguments) EXPORT(name)
#define ORIGINAL(name)
#define RENAMED(name)
#define EXPORT(name) __attribute__((weak, visibility("default"))) libc_call linked_##name __asm__("__real_" #name);
#include "runtime/libc/calls.h"
#undef EXPORT
#undef ORIGINAL
#undef RENAMED

static const struct {
    const char *name;
    libc_call *linked;
    lull_function_ *by_name; /* the last resort, because a sanitizer's would see the call twice */
} calls[] = {
#define EXPORT(name) {#name, linked_##name, NULL},
#define RENAMED(name) {#name, NULL, NULL},
#define ORIGINAL(name) {#name, NULL, (lull_function_ *)(name)},
#include "runtime/libc/calls.h"
};

libc_call *libc_originals[LIBC_NAMES];

UNSANITIZED static void *look_up(const char *name)
{
    KEEP_ERRNO;
#if !__GLIBC_PREREQ(2, 36) /* whose dlsym gives the next library's oldest version */
    const char *version = strncmp(name, "pthread_cond_", 13) == 0 ? "GLIBC_2.3.2"
                          : strcmp(name, "quick_exit") == 0       ? "GLIBC_2.24"
                                                                  : NULL;
    void *newer = version ? dlvsym(RTLD_NEXT, name, version) : NULL;
    if (newer)
        return newer;
#endif
    void *next = dlsym(RTLD_NEXT, name);
    if (next)
        return next;
    /* libc may come before lull in the search order, or lack the call. */
    Dl_info found, own;
    next = dlsym(RTLD_DEFAULT, name);
    if (next && dladdr(next, &found) && dladdr(calls, &own) && found.dli_fbase == own.dli_fbase)
        next = NULL;
    dlerror(); /* not the program's error */
    return next;
}

UNSANITIZED libc_call *libc_find(libc_name name)
{
    /* relaxed: every thread finds the same address. */
    libc_call *found = __atomic_load_n(&libc_originals[name], __ATOMIC_RELAXED);
    if (!found) {
        found = calls[name].linked ? calls[name].linked : (libc_call *)look_up(calls[name].name);
        found = found ? found : (libc_call *)calls[name].by_name;
        __atomic_store_n(&libc_originals[name], found, __ATOMIC_RELAXED);
    }
    return found;
}

static word fail(UNUSED word first, ...)
{
    errno = ENOSYS;
    return (word)-1;
}

UNSANITIZED libc_call *libc_find_or_fail(libc_name name)
{
    return libc_find(name) ?: fail;
}

/* At load, so that no call waits for the loader's lock, or takes it in a signal handler. Another library's constructor
 * may make one even sooner. */
__attribute__((constructor(101))) static void find_all(void)
{
    for (libc_name name = 0; name < LIBC_NAMES; name++)
        libc_find(name);
}
