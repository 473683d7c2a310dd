#!/usr/bin/env bash
# The JSON library is right in each form and at each step between, and a tool names each planted mistake.
source tests/packaging/checks.sh
unset LULL_OPTIONS

read -ra flags <<<"-std=gnu11 -O1 -Iinclude -Iexamples/json $(packaging/compiler-flags gcc)"
for shared in main text; do
    gcc "${flags[@]}" -c "examples/json/$shared.c" -o "$scratch/$shared.o" || exit
done

# run FORM SED_SCRIPT [FLAG]: edits the form, and runs it with every check on. Its errors go to standard output.
run() {
    sed -E "$2" "examples/json/$1.c" >"$scratch/edited.c"
    [[ ! $2 ]] || ! cmp -s "$scratch/edited.c" "examples/json/$1.c" || { echo "the edit changes nothing" && return; }
    gcc "${flags[@]}" -O0 -w "${@:3}" "$scratch"/{edited.c,main.o,text.o} -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -llull \
        -o "$scratch/json" 2>&1 || return
    (ulimit -c 0 && LULL_OPTIONS="-Xmx32m -XX:+UseSerialGC -XX:+VerifyAll" timeout 60 "$scratch/json" 60 2>&1)
}

wanted=$(run malloc '')
last='{"currency":"NOK","customer":{"city":"Oslo","name":"Zoë \"59\""},"id":59,"lines":[{"count":2,"sku":"a-1"},'
last+='{"count":1,"sku":"b-22"},{"count":0.5,"sku":"c😀"}],"paid":true,"tags":["bulk","express","fragile","gift","t9"]}'

is_right() {
    diff <(echo "$wanted") <(run "$@")
}

# is_named PATTERN SED_SCRIPT [FLAG]
is_named() {
    local output
    output=$(run typed "${@:2}")
    echo "$output"
    grep -Eq -- "$1" <<<"$output"
}

plain_strings='s/lull_strdup\((\w+)\)/strcpy(lull_malloc_bytes(strlen(\1) + 1), \1)/'
check "with malloc" diff <(tail -n 2 <<<"$wanted") <(printf '%s\n' "$last" "210.0 items")
check "in plain memory" is_right plain ''
check "with typed strings" is_right plain 's/lull_malloc_bytes/lull_alloc_bytes/'
check "with typed members" is_right typed "$plain_strings; s/LULL_NEW\(json\)/lull_malloc(sizeof(json))/"
check "with all but the strings typed" is_right typed "$plain_strings" -DLULL_CHECKED
check "in typed objects" is_right typed '' -DLULL_CHECKED

omit_key='s/(LULL_TYPE\(struct member, next), key/\1/'
check "a field that LULL_TYPE omits, checked" is_named 'LULL_SET of field key in struct member.*list it' "$omit_key" -DLULL_CHECKED
check "a field that LULL_TYPE omits" is_named 'plain field of struct member at offset 8 .* type bytes' "$omit_key"
check "a plain assignment" is_named 'error: ' 's/LULL_SET\(fresh, value, value\)/fresh->value = value/'
check "a store through a link" is_named 'error: .*read-only' 's/LULL_STORE\(link, fresh\)/*link = fresh/'
check "a pointer in a global" is_named 'the global defaults .* type json' \
    's/lull_handle \*defaults/json *defaults/; /lull_handle_free/d; s/lull_handle_(new|get)//'
check "a pointer in a thread-local" is_named 'the thread-local defaults .* type json' \
    's/lull_handle \*defaults/__thread json *defaults/; /lull_handle_free/d; s/lull_handle_(new|get)//'
check "a struct in a byte object" is_named 'lull_alloc_bytes holds at offset' \
    's/LULL_NEW\(struct member\)/lull_alloc_bytes(sizeof *fresh)/'
check "a struct from malloc" is_named 'LULL_SET of field key: .* is no root' \
    's/LULL_NEW\(struct member\)/calloc(1, sizeof *fresh)/' -DLULL_CHECKED
check "qsort" is_named 'lull_array.* without the barrier' \
    's/lull_array_sort\((LULL_GET\(array, items\)), array->count, compare, NULL\) == 0/(qsort_r(\1 + 1, array->count, 8, compare, NULL), 1)/
     s/json_string\((first|second)\)/json_string(*(json **)\1)/g'
check "memcpy" is_named 'field value of struct member .* without the barrier' \
    's/LULL_SET\(fresh, value, value\)/memcpy(\&fresh->value, \&value, 8)/'
check "a union with plain data" is_named 'field text of json .*union' \
    's/LULL_REF\(char\) text;/& char *raw;/; s/LULL_SET\(value, text, copy\)/value->raw = copy/'
check "an interior pointer" is_named 'points 1 bytes into an object of type bytes' \
    's/LULL_SET\(value, text, copy\)/LULL_SET(value, text, copy + 1)/'
check "a write past the end" is_named 'write past that object' \
    's/LULL_SET\(fresh, key, name\)/memset(fresh, 0, sizeof *fresh + 8); &/'
