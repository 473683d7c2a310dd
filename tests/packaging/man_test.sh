#!/usr/bin/env bash
# Every public name has a man page, and every command has one, --help and --version.
source tests/packaging/checks.sh

mkdir "$scratch/man3"
awk -v folder="$scratch/man3" -v version=1 -f packaging/reference.awk include/lull.h \
    include/lull/{operations,version,handle}.h

# Those that end in _ are private. The last few are a guard, a variable, a flag and two attributes.
public_names() {
    grep -ohE '\b(lull|LULL)_[A-Za-z0-9_]*[A-Za-z0-9]\b' include/lull.h include/lull/{operations,version,handle}.h |
        sort -u | grep -vxE 'LULL_((.*_)?H|OPTIONS|CHECKED|API|INLINE)'
}

has_every_name() {
    local name missing=0
    for name in $(public_names) $(sed -nE 's/^ +(lull_[a-z0-9_]*[a-z0-9]);$/\1/p' packaging/symbols.map) lull::handle; do
        [[ -e $scratch/man3/$name.3 ]] || { echo "$name has no page" && missing=1; }
    done
    return $missing
}

check "every call, macro, type and constant has a page" has_every_name
check "a class's page has its members" grep -qx '    T \*get() const noexcept;' "$scratch/man3/lull::handle.3"
check "a page has its declaration" grep -qx 'void lull_thread_detach(void);' "$scratch/man3/lull_thread_attach.3"
for page in docs/man/*.1; do
    name=$(basename "$page" .1)
    check "$name's page is current (make docs)" diff "$page" <(packaging/command-page "$BUILD/bin/$name")
    check "$name --version" grep -Eqx "$name [0-9]+\.[0-9]+\.[0-9]+" <("$BUILD/bin/$name" --version)
done
