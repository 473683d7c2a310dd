#!/usr/bin/env bash
# The manual's names, links and code. The C blocks of a page are one file, which both compilers must accept.
# A page that says "It prints `...`" is also run, with and without -DLULL_CHECKED.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS
shopt -s nullglob
pages=(README*.md docs/*.md)

# The build's own flags name its sanitizer, if it has one.
sanitizer=$(grep -o -m 1 -e '-fsanitize=[a-z,]*' "$BUILD/flags" | head -n 1)

compile() {
    local -a flags
    read -ra flags < <(packaging/compiler-flags "$1")
    "$@" "${flags[@]}" -std=gnu11 -O2 -Wall -Wextra -Werror -Iinclude -include lull.h \
        -c "$scratch/page.c" -o "$scratch/page.o"
}

# prints TEXT FLAG...
prints() {
    local compiler=("${CC:-cc}" ${sanitizer:+"$sanitizer"}) output
    compile "${compiler[@]}" "${@:2}" &&
        "${compiler[@]}" "$scratch/page.o" -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -llull -luv -pthread -o "$scratch/page" &&
        output=$("$scratch/page") && echo "$output" && [[ $output == "$1" ]]
}

# The guide's functions, under another main.
queue_works() {
    local compiler=("${CC:-cc}" ${sanitizer:+"$sanitizer"}) flags
    read -ra flags < <(packaging/compiler-flags "${compiler[0]}")
    compile "${compiler[@]}" -Dmain=first_example -Wno-return-type &&
        "${compiler[@]}" "${flags[@]}" -O2 -Iinclude tests/examples/guide_queue.c "$scratch/page.o" -L"$BUILD/lib" \
            -Wl,-rpath,"$BUILD/lib" -llull -pthread -o "$scratch/queue" && "$scratch/queue"
}

# unknown_in LIST: prints the input's words that the list lacks, and fails if there is one.
unknown_in() {
    ! sort -u | grep -vxFf "$scratch/$1"
}

# A name next to a dot belongs to a file, and a histogram's metrics have suffixes.
names_exist() {
    { grep -oP '(?<![\w.])(lull|LULL)_[A-Za-z]\w*+(?!\.\w)' "$1" || true; } |
        sed -E 's/(_seconds)_(bucket|sum|count)$/\1/' | unknown_in names
}

options_exist() {
    { grep -oE -e '-XX:[+-]?[A-Z][A-Za-z0-9]+' "$1" || true; } | sed -E 's/-XX:[+-]?//' | unknown_in options
}

# GitHub's anchors.
anchors_of() {
    sed -nE 's/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

links_lead_somewhere() {
    local link file status=0
    while read -r link; do
        file=$(dirname "$1")/${link%%#*}
        [[ $link != '#'* ]] || file=$1
        [[ -e $file && ($link != *'#'* || $'\n'$(anchors_of "$file")$'\n' == *$'\n'"${link#*#}"$'\n'*) ]] ||
            ! echo "$link" || status=1
    done < <(awk '/^```/ { code = !code } !code' "$1" | grep -oP '\]\(\K[^):]+(?=\))')
    return "$status"
}

grep -rohwE '(lull|LULL)_[A-Za-z0-9_]+' include runtime >"$scratch/names"
grep -oE '"[a-z_]+"' runtime/diagnostics/metrics.c | sed -E 's/"(.*)"/lull_\1/' >>"$scratch/names"
grep -oE 'LULL_TEST_[A-Z]+' tests/harness/stepping.c >>"$scratch/names"
{ echo Name && grep -oE '[A-Za-z0-9]+' support/options/rows.h; } >"$scratch/options"
for page in "${pages[@]}"; do
    check "$page names only calls and metrics that exist" names_exist "$page"
    check "$page names only options that exist" options_exist "$page"
    check "the links of $page lead somewhere" links_lead_somewhere "$page"
done

for page in "${pages[@]}"; do
    awk '/^```/ { inside = $0 == "```c"; if (inside) print "#line " FNR + 1 " \"" FILENAME "\""; next } inside' \
        "$page" >"$scratch/page.c"
    [[ -s $scratch/page.c ]] || continue
    check "gcc compiles $page" compile gcc
    check "clang compiles $page" compile clang
    [[ $page != docs/guide.md ]] || check "the queue of $page loses nothing and keeps nothing" queue_works
    # shellcheck disable=SC2016 # the backquotes are Markdown
    expected=$(sed -nE 's/.*It prints `([^`]*)`.*/\1/p' "$page")
    [[ $expected ]] || continue
    check "the program of $page runs" prints "$expected"
    [[ $sanitizer ]] || check "the program of $page passes the checks" prints "$expected" -DLULL_CHECKED
done
