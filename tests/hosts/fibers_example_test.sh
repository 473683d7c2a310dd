#!/usr/bin/env bash
# The example on swapcontext, built against the installed library.
# shellcheck disable=SC2317 # check calls the functions
source tests/hosts/installed.sh
cd "$scratch" || exit 1
export PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig
verified="-XX:+VerifyAfterGC"

fibers_keep_their_words() {
    LULL_OPTIONS=$1 ./fibers | grep -E '^1000 fibers kept 10000 words through [1-9][0-9]* pauses$'
}

check "make install" install_lull "$scratch/prefix"
for build in gcc "clang -DLULL_CHECKED"; do
    read -ra compiler <<<"$build"
    check "$build builds the fibers" with_lull "${compiler[@]}" "$root/examples/fibers.c" -o fibers
    for collector in G1 ConcMarkSweep Parallel; do
        check "they keep their words under $collector" fibers_keep_their_words "-XX:+Use${collector}GC $verified"
    done
done
