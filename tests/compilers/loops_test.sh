#!/usr/bin/env bash
# With lull's flags no generated loop loses its object, and without them some do.
# shellcheck disable=SC2317 # check calls the functions
source tests/compilers/common.sh

"$here/generate_loops.py" >all.c
"$here/generate_loops.py" 17 >some.c
lto_libs=$(pkg-config --variable=clang_lto_libs lull)

for level in -O2 -O3 '-O2 -flto'; do
    check "gcc $level keeps every object" keeps_objects all.c 992 "$GCC $level" "$(cflags "$GCC")"
done
if ! clang_is_refused; then
    for level in -O2 -O3; do
        check "clang $level keeps every object" keeps_objects all.c 992 "$CLANG $level" "$(cflags "$CLANG")"
    done
    check "clang -O2 -flto keeps every object" \
        keeps_objects all.c 992 "$LTO_CLANG -O2 -flto" "$(cflags "$LTO_CLANG")" "$lto_libs"
fi

# loses_objects COMPILER FLAGS
loses_objects() {
    fails_with '^[1-9][0-9]* of 59 loops lost' keeps_objects some.c 59 "$1" "$2 -DLULL_ALLOW_DISGUISED_POINTERS"
}

includes=$(pkg-config --cflags-only-I lull)
check "gcc loses objects without the flags" loses_objects "$GCC -O2" "$includes"
check "clang loses objects without the flags" loses_objects "$CLANG -O2" "$includes"
check "clang -flto loses objects if only the compiler has its flag" \
    loses_objects "$LTO_CLANG -O2 -flto" "$includes -mllvm -disable-lsr"
