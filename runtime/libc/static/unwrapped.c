/* For a link that has the flags of `pkg-config --static` and takes the shared library after all: undoes --wrap. */
#ifdef __x86_64__
#define JUMP(name) "jmp __real_" #name "@PLT\n"
#else
#define JUMP(name) "b __real_" #name "\n"
#endif

#define WAIT(name, arguments) EXPORT(name)
#define ORIGINAL(name)
#define RENAMED(name)
#define EXPORT(name)                                                                                       \
    __asm__(".pushsection .text\n.weak __wrap_" #name "\n.type __wrap_" #name ", %function\n__wrap_" #name \
            ":\n" JUMP(name) ".popsection");
#include "runtime/libc/calls.h"
