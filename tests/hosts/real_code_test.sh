#!/usr/bin/env bash
# Libraries that nobody changed, on plain memory. Each run allocates several times its heap, under the verifier.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
host=$scratch/host

builds() {
    local -a flags libraries
    read -ra flags < <(packaging/compiler-flags gcc)
    read -ra libraries < <(pkg-config --cflags --libs lua5.4 jansson sqlite3)
    gcc -O2 -Wall -Wextra -Werror "${flags[@]}" -pthread -Iinclude tests/hosts/real_code_host.c \
        -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -llull "${libraries[@]}" -o "$host"
}

runs() {
    LULL_OPTIONS="-Xmx16m -XX:+ExitOnOutOfMemoryError -XX:+VerifyDuringGC -XX:+VerifyAfterGC $2" "$host" "$1" 80
}

check "gcc builds it" builds
for library in lua jansson sqlite; do
    for options in -XX:+UseG1GC '-XX:+UseConcMarkSweepGC -XX:-UsePageTracking'; do
        check "$library gives the right results in flat memory with $options" runs "$library" "$options"
    done
done
