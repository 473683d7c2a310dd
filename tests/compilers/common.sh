# shellcheck shell=bash
# Sourced by the scripts here. It installs lull and enters the scratch folder.
# GCC, CLANG, LTO_CLANG and their C++ twins name other compilers than the system's, with any flags that those need.
source tests/hosts/installed.sh
export GCC=${GCC:-gcc} CLANG=${CLANG:-clang} PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig
export LTO_CLANG=${LTO_CLANG:-$CLANG} here=$root/tests/compilers

check "make install" install_lull "$scratch/prefix"
cd "$scratch" || exit 1
cp "$here"/{loops.h,run_loops.c} .

# run COMMAND...: the arguments are split into words.
run() {
    local -a words
    read -ra words <<<"$*"
    "${words[@]}"
}

# cflags COMPILER: what a user of pkg-config gives it.
cflags() {
    echo "$(pkg-config --cflags lull) $(run "$root/packaging/compiler-flags" --extra "$1")"
}

# loses_none PROGRAM COUNT
loses_none() {
    "$1" | tee output
    grep -qx "0 of $2 loops lost an object" output
}

# keeps_objects SOURCE COUNT COMPILER COMPILE_FLAGS [LINK_FLAGS]: builds in two steps, and runs.
keeps_objects() {
    run "$3" -Werror "$4" -c "$1" run_loops.c &&
        run "$3" -Werror "${1%.c}.o" run_loops.o "${5:-}" "$(pkg-config --libs lull)" -o loops &&
        loses_none ./loops "$2"
}

# No flag makes these safe, so lull.h refuses them.
clang_is_refused() {
    [[ $(cflags "$CLANG") == *LULL_ALLOW_DISGUISED_POINTERS* ]]
}
