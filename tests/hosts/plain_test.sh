#!/usr/bin/env bash
# The roots of a plain C program: its threads, and the globals and thread-locals of libraries that come and go.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
export LULL_OPTIONS=-Xmx32m
libraries=$(realpath "${BUILD:-build}/lib")
read -ra flags <<<"$(packaging/compiler-flags gcc)"
ulimit -c 0
cd "$scratch" || exit 1

# build_host NAME [FLAG...]
build_host() {
    gcc -O2 -g -D_GNU_SOURCE -pthread -Wall -Wextra -Werror "${flags[@]}" "${@:2}" -I"$root/include" \
        "$root/tests/hosts/plain_host.c" -L"$libraries" -Wl,-rpath,"$libraries" -llull -o "$1"
}

build_libraries() {
    local -a build=(gcc -O2 -shared -fPIC "$root/tests/hosts/plain_library.c")
    local descriptors=-mtls-dialect=desc model
    [[ $(uname -m) != x86_64 ]] || descriptors=-mtls-dialect=gnu2
    for model in global-dynamic local-dynamic initial-exec; do
        "${build[@]}" -ftls-model=$model -o "tls-$model.so" || return
    done
    "${build[@]}" "$descriptors" -o tls-descriptors.so || return
    echo 'extern int missing; int *broken = &missing;' | gcc -shared -fPIC -x c - -o broken.so
}

# A machine that does not track written pages gets a warning.
is_silent() {
    local output status=0
    output=$(timeout -s KILL 100 "$@" 2>&1) || status=$?
    echo "status $status: $output"
    ((status == 0)) && ! grep -v -e 'does not track written pages' -e '^$' <<<"$output"
}

check "the host builds" build_host host
check "the libraries build" build_libraries
for options in '' '-XX:+ExplicitGCInvokesConcurrent -XX:+VerifyDuringGC'; do
    LULL_OPTIONS="-Xmx32m $options"
    check "its own roots ${options:+in cycles}" is_silent ./host own
    check "threads that know nothing of lull ${options:+in cycles}" is_silent ./host threads
    check "threads that lull does not see start ${options:+in cycles}" is_silent ./host unseen
    check "libraries that are loaded later ${options:+in cycles}" is_silent ./host load ./tls-*.so
done
LULL_OPTIONS=-Xmx32m
check "dlclose under pauses" is_silent ./host unload ./tls-global-dynamic.so
# Freed memory is overwritten, so that following a stale link shows.
check "failing dlopen in a blocking call" is_silent env MALLOC_PERTURB_=165 ./host race ./tls-global-dynamic.so ./broken.so
check "valgrind finds nothing" is_silent valgrind -q --fair-sched=yes --error-exitcode=9 ./host load ./tls-*.so
check "the host builds with AddressSanitizer" build_host sanitized -fsanitize=address
check "which finds nothing" is_silent ./sanitized load ./tls-*.so
check "and whose threads are adopted" is_silent ./sanitized unseen
