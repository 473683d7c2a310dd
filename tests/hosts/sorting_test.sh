#!/usr/bin/env bash
# qsort keeps the objects of a local array however lull is linked, and without memory.
# shellcheck disable=SC2317 # check calls the functions
source tests/hosts/installed.sh
cc=${CC:-cc}
check "lull installs" install_lull "$scratch/prefix"
export PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig LD_LIBRARY_PATH=$scratch/prefix/lib:$scratch
cd "$scratch" || exit

sorting=$root/tests/hosts/sorting.c
echo 'int sort_rows(void); int main(void) { return sort_rows(); }' >main.c
cat >plugin_host.c <<'END'
#include <dlfcn.h>
int main(void) { return ((int (*)(void))dlsym(dlopen("./libsorting.so", RTLD_NOW), "sort_rows"))(); }
END
cat >foreign.c <<'END'
#include <stdlib.h>
void foreign_sort(void *base, size_t count, size_t size, int (*order)(const void *, const void *))
{
    qsort(base, count, size, order);
}
END
cat >own.c <<'END'
void qsort(void) {}
END
"$cc" -O2 -shared -fPIC foreign.c -o libforeign.so

with_static_lull() {
    local -a flags
    read -ra flags <<<"$(pkg-config --cflags lull) $(pkg-config --variable=static_libs lull)"
    "$1" -O2 -Wall -Wextra -Werror "${@:2}" "${flags[@]}"
}

# sorts ENDING COMMAND...: the command builds the program.
sorts() {
    "${@:2}" -o program && diff <(./program) <(echo "a1 a2 b1 c1 c2 1000 rows$1")
}

foreign=(-DSORT=foreign_sort main.c "$sorting" -L. -lforeign)
check "another library's qsort is lull's" sorts " by address" with_lull "$cc" "${foreign[@]}"
check "also with liblull.a" sorts " by address" with_static_lull "$cc" "${foreign[@]}"
check "a program may have a qsort of its own" sorts " by address" with_static_lull "$cc" -fno-builtin main.c "$sorting" own.c
for lacking in malloc dlsym; do
    check "it sorts when $lacking fails" sorts ", refused" with_static_lull "$cc" -DLACKING main.c "$sorting" \
        -Wl,--wrap=$lacking
done
for compiler in gcc clang; do
    check "$compiler builds a library" with_lull $compiler -shared -fPIC "$sorting" -o libsorting.so
    check "$compiler: libc may come first" sorts " by address" "$cc" main.c -L. -lsorting
done
GLIBC_TUNABLES=glibc.rtld.optional_static_tls=8192 check "a plugin sorts" sorts " by address" "$cc" plugin_host.c

cat >calls.cpp <<'END'
#include <cstdlib>
#include <cstring>
#include <lull/libc.h>
void *calls[] = {(void *)std::qsort, (void *)qsort_r, (void *)std::strtok};
END
calls_lull() {
    "$1" -Wall -Wextra -Werror -I prefix/include -c calls.cpp &&
        diff <(nm --undefined-only --format=just-symbols calls.o | sort) <(printf 'lull_%s_\n' qsort qsort_r strtok | sort)
}
for compiler in g++ clang++; do
    check "$compiler calls lull's versions" calls_lull $compiler
done
