/* Refuses an optimised build whose compiler may keep a pointer only in a form that lies outside its object, such as
 * `a - first` through a loop over `a[i - first]`. docs/compilers.md has the flags.
 *
 * LULL_PKG_CONFIG comes with the flags of lull.pc, and LULL_COMPILER_FLAGS with flags chosen for this compiler. */
#ifndef LULL_COMPILER_H
#define LULL_COMPILER_H

#if defined(__OPTIMIZE__) && !defined(LULL_ALLOW_DISGUISED_POINTERS)
#ifndef __clang__

#if !defined(LULL_PKG_CONFIG) && !defined(LULL_COMPILER_FLAGS)
#error "lull: gcc can hide pointers from the collector. Use pkg-config --cflags lull, or add: \
-fno-ivopts -fno-tree-ter -DLULL_COMPILER_FLAGS"
#endif

#elif __clang_major__ == 18 || __clang_major__ == 19

#error \
    "lull: clang 18 and 19 hide pointers from the collector, and no flag stops them. Use gcc, another clang or -O0. \
If lull_keep_alive follows the last use of every object that is indexed, add: -DLULL_ALLOW_DISGUISED_POINTERS"

#elif __clang_major__ == 20 && defined(LULL_PKG_CONFIG) && !defined(LULL_COMPILER_FLAGS)

#error "lull: clang 20 can hide pointers from the collector. Add: -fextend-variable-liveness -DLULL_COMPILER_FLAGS"

#elif __clang_major__ >= 20 && !defined(LULL_PKG_CONFIG) && !defined(LULL_COMPILER_FLAGS)

#error "lull: clang can hide pointers from the collector. Use pkg-config --cflags lull, or add: \
-mllvm -disable-lsr -fextend-variable-liveness -DLULL_COMPILER_FLAGS"

#else

/* No macro can tell whether loop strength reduction is off, because under -flto it runs in the linker. This function
 * is never called, but is compiled wherever the file's code is. Only that pass gives both operands one register. */
__attribute__((used, no_instrument_function, no_sanitize("unsigned-integer-overflow"))) static void
lull_check_compiler_(unsigned long count, unsigned long step)
{
#pragma clang loop unroll(disable)
    for (unsigned long i = 0, sum = 0; i < count; i++, sum += step)
        __asm__ volatile(".ifc %0,%1\n"
                         ".error \"lull: clang can hide pointers from the collector. Use pkg-config --cflags lull, or "
                         "add: -mllvm -disable-lsr. With -flto, also link with: -Wl,-plugin-opt=-disable-lsr\"\n"
                         ".endif"
                         :
                         : "r"(sum), "r"(i * step));
}

#endif
#endif

#endif
