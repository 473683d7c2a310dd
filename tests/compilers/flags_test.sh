#!/usr/bin/env bash
# Each way to build gets its compiler's flags, and a build without them fails with advice that works.
# shellcheck disable=SC2317 # check calls the functions
source tests/compilers/common.sh

"$here/generate_loops.py" 17 >some.c
cp "$here/CMakeLists.txt" .
echo '#include <lull.h>' >header.c
includes=$(pkg-config --cflags-only-I lull)

builds() {
    keeps_objects some.c 59 "$@"
}

# advice_works COMPILER FLAGS: the build is refused, and succeeds with the flags that the message names.
advice_works() {
    local advice
    fails_with 'lull: .* can hide pointers' builds "$@" >refusal || return
    advice=$(grep -m 1 -oP '[Aa]dd: \K-[-\w ]+' refusal) && builds "$1" "$2 $advice"
}

link_advice_works() {
    local advice
    fails_with 'lull: clang can hide pointers' builds "$@" >refusal || return
    advice=$(grep -m 1 -oP 'link with: \K-[-\w,=]+' refusal) &&
        [[ $advice == "$(pkg-config --variable=clang_lto_libs lull)" ]] && builds "$@" "$advice"
}

# as_clang VERSION FLAGS: shows the header another version than the real one.
as_clang() {
    run "$CLANG" -O2 -w -U__clang_major__ -D__clang_major__="$1" "$2" -fsyntax-only header.c
}

# through_cmake COMPILER CXX_COMPILER SETTING...
through_cmake() {
    rm -rf cmake
    CC=$1 CXX=$2 cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$scratch/prefix" -DCMAKE_BUILD_TYPE=Release "${@:3}" &&
        cmake --build cmake && loses_none cmake/loops 59
}

is_bitcode() {
    [[ $(head -c 2 "$1") == BC ]]
}

gxx=${GXX:-g++} clangxx=${CLANGXX:-clang++}
lto_clangxx=${LTO_CLANGXX:-$clangxx}
check "gcc is refused without its flags" advice_works "$GCC -O2" "$includes"
check "gcc takes the flags twice" builds "$GCC -O2" "$(cflags "$GCC") $(cflags "$GCC")"
check "gcc takes them in the link too" builds "$GCC -O2 -flto" "$(cflags "$GCC")" "$(cflags "$GCC")"
check "gcc_cflags is enough" builds "$GCC -Os" "$includes $(pkg-config --variable=gcc_cflags lull)"
check "g++ takes the flags" run "$gxx" -O2 -Wall -Wextra -Werror "$(cflags "$GCC")" -std=c++17 -x c++ -c header.c
check "gcc -O0 needs no flags" builds "$GCC -O0" "$includes"
check "clang -O0 needs no flags" builds "$CLANG -O0" "$includes"
check "CMake with gcc" through_cmake "$GCC" "$gxx"

for version in 18 19; do
    check "clang $version is refused" fails_with "no flag stops them" as_clang $version "$(pkg-config --cflags lull)"
done
check "clang 20 is told what lull.pc cannot give it" fails_with "Add: -fextend-variable-liveness" \
    as_clang 20 "$(pkg-config --cflags lull)"
check "clang 21 needs only lull.pc" as_clang 21 "$(pkg-config --cflags lull)"
check "which has its flag" grep -e "-Xarch_$(uname -m) -fextend-variable-liveness" <(pkg-config --cflags lull)
check "clang 21 is refused with the flag of older versions" fails_with "add: .*-fextend-variable-liveness" \
    as_clang 21 "$includes -mllvm -disable-lsr"
clang_is_refused && exit

usual=$(cflags "$CLANG")
for level in -O1 -O3 -Os; do
    check "clang $level is refused without its flags" advice_works "$CLANG $level" "$includes"
done
check "clang takes the flags in the link too" builds "$CLANG -O2" "$usual" "$usual"
check "clang++ takes the flags" run "$clangxx" -O2 -Wall -Wextra -Werror "$usual" -std=c++17 -x c++ -c header.c
for lto in -flto '-flto -fuse-ld=lld' '-flto=thin -fuse-ld=lld'; do
    check "clang $lto is refused without the linker's flag" link_advice_works "$LTO_CLANG -O2 $lto" "$usual"
done
clang_cflags=$(pkg-config --variable=clang_cflags lull)
check "clang_cflags serves without -flto" builds "$CLANG -O2" "$clang_cflags $usual"
check "clang_cflags serves after -flto" builds "$LTO_CLANG -O2 -flto" "$clang_cflags $usual"
check "clang_cflags before -flto is noticed" fails_with "also link with" \
    builds "$LTO_CLANG -O2" "$clang_cflags $usual -flto" -flto

check "CMake with clang, and -flto among its flags" through_cmake "$LTO_CLANG -flto" "$lto_clangxx -flto"
check "CMake with clang's interprocedural optimisation" through_cmake "$LTO_CLANG" "$lto_clangxx" \
    -DCMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE=ON
check "which stays on" is_bitcode cmake/CMakeFiles/loops.dir/some.c.o
