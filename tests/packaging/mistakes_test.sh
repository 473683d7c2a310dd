#!/usr/bin/env bash
# Misuse of the macros is a compile error, even with every warning off.
source tests/packaging/checks.sh

source_file=tests/packaging/mistakes.c
compilers=("gcc -std=gnu11" "clang -std=gnu11" "g++ -std=c++17 -x c++" "clang++ -std=c++17 -x c++")

compile() {
    local -a compiler
    read -ra compiler <<<"$1"
    "${compiler[@]}" -Iinclude -fsyntax-only "${@:2}" $source_file
}

refused_by_all() {
    for each in "${compilers[@]}"; do
        if compile "$each" -w -DMISTAKE="$1" 2>/dev/null; then
            echo "$each accepts it"
            return 1
        fi
    done
}

# C++ has no need to refuse these.
explained_in_c() {
    for each in "${compilers[@]:0:2}"; do
        fails_with '"lull: ' compile "$each" -w -DMISTAKE="$1" || return
    done
}

explained_in_cxx() {
    for each in "${compilers[@]:2}"; do
        fails_with 'lull: .*no constructor' compile "$each" -w -DMISTAKE="$1" || return
    done
}

for each in "${compilers[@]}"; do
    check "${each%% *} compiles the correct lines" compile "$each" -Wall -Wextra -Werror
done
while read -r number description; do
    if [[ $description == *" in C "* ]]; then
        check "lull explains why no compiler accepts that $description" explained_in_c "$number"
    elif [[ $description == *" in C++ "* ]]; then
        check "lull explains why no compiler accepts that $description" explained_in_cxx "$number"
    else
        check "no compiler accepts that $description" refused_by_all "$number"
    fi
done < <(sed -nE 's|^#.*if MISTAKE == ([0-9]+) +/\* (.*) \*/|\1 \2|p' $source_file)
