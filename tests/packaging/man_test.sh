#!/usr/bin/env bash
# Every public name has a man page, and every command has one, --help and --version.
source tests/packaging/checks.sh

mkdir "$scratch/man3"
awk -v folder="$scratch/man3" -v version=1 -f packaging/reference.awk include/lull.h include/lull/{operations,version}.h

has_every_name() {
    local name missing=0
    for name in $(grep -ohE '\blull_[a-z_]*[a-z]\b' packaging/symbols.map) $(sed -nE 's/^#define (LULL_[A-Z_]*[A-Z])\(.*/\1/p' include/lull.h); do
        [[ -e $scratch/man3/$name.3 ]] || ! grep -qw "$name" include/lull.h include/lull/{operations,version}.h ||
            { echo "$name has no page" && missing=1; }
    done
    return $missing
}

check "every call and macro has a page" has_every_name
check "a page has its declaration" grep -qx 'void lull_thread_detach(void);' "$scratch/man3/lull_thread_attach.3"
for page in docs/man/*.1; do
    name=$(basename "$page" .1)
    check "$name's page is current (make docs)" diff "$page" <(packaging/command-page "$BUILD/bin/$name")
    check "$name --version" grep -Eqx "$name [0-9]+\.[0-9]+\.[0-9]+" <("$BUILD/bin/$name" --version)
done
