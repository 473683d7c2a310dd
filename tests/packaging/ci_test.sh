#!/usr/bin/env bash
# The include rule, the link rule and the test runner fail when they should.
source tests/packaging/checks.sh
cd "$scratch" || exit 1

includes() {
    mkdir -p "$(dirname "$1")" && echo "#include \"$2\"" >"$1" && "$root/ci/check-includes" "$1"
}

check "a folder may include one below it" includes barriers/a.c heap/region.h
check "a folder may not include one above it" fails_with "below it" includes heap/a.c safepoint/stop.h
check "nor by a relative path" fails_with "from the root" includes heap/a.c ../runtime/runtime.h
check "the subfolders have an order too" fails_with "below it" includes collectors/phases/a.c collectors/control/startup.h
check "which a folder's own files have a place in" fails_with "below it" includes collectors/parts/a.c collectors/collector.h
check "policy may include support" includes collectors/policy/a.c support/os.h
check "policy may not include the heap" fails_with "policy may" includes collectors/policy/a.c heap/region.h
check "an example may include lull.h" includes examples/a.c lull.h
check "a harness may include a header beside its folder" includes stress/harnesses/a.c ../shelf.h
check "but not leave its program" fails_with "from the root" includes stress/harnesses/a.c ../../support/os.h
check "a harness may not include internals" fails_with "public interface" includes stress/a.c support/os.h

# links FILE=CALLEE...: each file defines the function of its own name, and calls that one.
links() {
    local pair file objects=()
    for pair in "$@"; do
        file=${pair%=*}
        mkdir -p "${file%/*}"
        echo "void ${pair#*=}(void); void ${file##*/}(void) { ${pair#*=}(); }" | cc -x c -c - -o "$file.o"
        objects+=("$file.o")
    done
    "$root/ci/check-links" . "${objects[@]}"
}

check "objects may call down" links runtime/a=b heap/b=c heap/c=abort
check "but not up" fails_with "heap/b.o uses a of runtime/a.o" links runtime/a=abort heap/b=a
check "nor in a cycle" fails_with "loop" links heap/a=b heap/b=c heap/c=a

program() {
    printf '#!/bin/sh\necho "%s"\nexit %d\n' "$2" "$3" >"$1" && chmod +x "$1"
}

ends_with() {
    [[ $("$root/ci/run-tests" "${@:2}" | tail -n 1) == "$1" ]]
}

program passes "100%: Checks: 3, Failures: 0, Errors: 0" 0
program fails "57%: Checks: 7, Failures: 1, Errors: 2" 1
program empty "100%: Checks: 0, Failures: 0, Errors: 0" 0
program crashes "100%: Checks: 3, Failures: 0, Errors: 0" 139
program quiet.sh "" 0
program counted.sh "not ok something" 0

check "passing tests pass" "$root/ci/run-tests" ./passes quiet.sh
check "the last line adds up" ends_with "8 passed, 4 failed" ./passes ./fails quiet.sh counted.sh
check "a failure fails" fails_with "^4 passed, 3 failed" "$root/ci/run-tests" ./fails
check "a suite without tests fails" fails_with "ran no test" "$root/ci/run-tests" ./passes ./empty
check "a crash fails" fails_with "status 139" "$root/ci/run-tests" ./crashes
check "no tests at all fails" fails_with "No test ran" "$root/ci/run-tests"
