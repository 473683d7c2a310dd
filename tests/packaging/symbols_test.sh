#!/usr/bin/env bash
# The library exports the committed list of names, each with its version.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
library=${BUILD:-build}/lib/liblull.so
list=packaging/symbols.map

has_versions() {
    nm --dynamic --defined-only "$library" | grep ' lull_init@@LULL_0\.1$'
}

only_libcs_names_lack_versions() {
    diff <(nm --dynamic --defined-only "$library" | awk '$2 != "A" && $3 !~ /@/ { print $3 }' | sort) \
        <(nm --dynamic --defined-only "$library" | awk '$2 != "A" && $3 !~ /^lull_/ { print $3 }' | sort)
}

check "the library exports the names of $list" packaging/symbols check "$library" $list
check "the names have versions" has_versions
check "libc's names have none" only_libcs_names_lack_versions

printf 'int old, middle, new, newer;\n' | "${CC:-cc}" -shared -x c - -o "$scratch/small.so"
compare() {
    packaging/symbols "$1" "$scratch/small.so" "$scratch/list"
}
write_list() {
    printf 'FIRST {\n    old;\n};\nSECOND {\n'
    printf '    %s;\n' "$@"
    printf '} FIRST;\n'
}

write_list new >"$scratch/list"
check "a new name fails" fails_with "lacks: middle newer" compare check
check "the message says what to do" fails_with "make symbols" compare check
check "new names can be added" compare add
check "they go into the last version" diff "$scratch/list" <(write_list middle new newer)
check "then the list passes" compare check
write_list gone middle new newer >"$scratch/list"
check "a lost name fails" fails_with "no longer exports .*: gone" compare check
check "adding does not excuse it" fails_with "no longer exports .*: gone" compare add
