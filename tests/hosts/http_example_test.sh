#!/usr/bin/env bash
# The HTTP example, built against the installed library and run on loopback.
# shellcheck disable=SC2317 # check calls the functions
source tests/hosts/installed.sh
cd "$scratch" || exit 1
export PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig
verified="-XX:+VerifyBeforeGC -XX:+VerifyAfterGC"

mkdir -p site/inner
echo hello | tee site/small >"site/café menu"
: >site/empty
head -c 20000000 /dev/urandom >site/large
echo hidden | tee site/.hidden site/inner/file >outside
ln -s ../outside site/link
mkfifo site/pipe
for number in {1..3000}; do
    echo "page $number" >"site/page-$number"
done
cat >pages.lua <<'END'
request = function() return wrk.format(nil, "/page-" .. math.random(3000)) end
END

# with_server PROGRAM OPTIONS COMMAND...: the server must then exit cleanly, and have printed nothing unexpected.
with_server() {
    local line status=0
    coproc LULL_OPTIONS=$2 exec "./$1" site 0 2>errors
    local server=$COPROC_PID
    read -r line <&"${COPROC[0]}"
    port=${line#lull-http listens on 127.0.0.1:}
    [[ $port =~ ^[0-9]+$ ]] && "${@:3}" || status=1
    kill "$server"
    wait "$server" && ! grep -v 'ExplicitGCInvokesConcurrent is ignored' errors && return "$status"
}

get() {
    curl -q --silent --noproxy '*' --path-as-is "${@:2}" "http://127.0.0.1:$port/$1"
}

status_is() {
    [[ $(get "${@:2}" --output /dev/null --write-out '%{http_code}') == "$1" ]] || ! echo "${*:2} did not give $1"
}

figure() {
    get metrics | awk -v name="$1" 'index($1, name) == 1 { sum += $2 } END { print sum + 0 }'
}

serves_files() {
    [[ $(get small) == hello && $(get 'small?query') == hello && $(get 'caf%C3%a9%20menu') == hello ]] &&
        status_is 200 empty && get large | cmp - site/large
}

refuses_the_rest() {
    for name in '' missing inner inner/file inner%2Ffile ../outside .hidden %2Ehidden link pipe; do
        status_is 404 "$name" || return
    done
    status_is 400 small%00 && status_is 400 small%2 &&
        status_is 501 small --request DELETE && status_is 400 small --request GET --data body
}

# Prints the statuses and bodies of the replies, up to the server's hanging up.
converse() {
    exec 3<>"/dev/tcp/127.0.0.1/$port" && printf '%b' "$1" >&3 && grep -aoE '^(HTTP/1.1 [0-9]+|page.*)' <&3 | xargs
}

speaks_http() {
    local first='GET /page-1 HTTP/1.1\r\n\r\n' ok='HTTP/1.1 200'
    [[ $(converse "$first${first}GET /page-2 HTTP/1.0\r\n\r\n") == "$ok page 1 $ok page 1 $ok page 2" ]] &&
        [[ $(converse 'GET /page-3 HTTP/1.1\r\nconnection: close\r\n\r\n') == "$ok page 3" ]] &&
        [[ $(converse 'GET \r\n\r\n') == 'HTTP/1.1 400' && $(converse 'GET /\0 HTTP/1.1\r\n\r\n') == 'HTTP/1.1 400' ]] &&
        [[ $(converse "$(printf %8192s x)") == 'HTTP/1.1 431' ]]
}

sees_a_new_file() {
    echo old >site/changing && [[ $(get changing) == old ]] && echo new >draft && mv draft site/changing &&
        sleep 1.1 && [[ $(get changing) == new ]]
}

# One client has stopped reading in the middle of the large file, which the load then drives out of the cache. Another
# stays so until the server ends.
holds_under_wrk() {
    exec 3<>"/dev/tcp/127.0.0.1/$port" 4<>"/dev/tcp/127.0.0.1/$port" || return
    printf 'GET /large HTTP/1.0\r\n\r\n' >&3
    for _ in {1..100}; do
        wrk --threads 1 --connections 32 --duration 1s --timeout 60s --script pages.lua "http://127.0.0.1:$port" >load
        ! grep -E 'Socket errors|Non-2xx' load || return
        (($(figure http_files_unmapped_total) > 8192)) && break
    done
    get metrics | grep -E '^http_files|pause.*_count'
    printf 'GET /large HTTP/1.0\r\n\r\n' >&4
    (($(figure http_files_unmapped_total) > 8192 && $(figure lull_pause_seconds_count) > 0)) &&
        tail -c 20000000 <&3 | cmp - site/large && [[ $(get page-77) == 'page 77' ]]
}

check "make install" install_lull "$scratch/prefix"
check "gcc builds the HTTP server" with_lull gcc -D_GNU_SOURCE "$root"/examples/http/*.c -luv -o http
check "clang builds it with checks" with_lull clang -D_GNU_SOURCE -DLULL_CHECKED "$root"/examples/http/*.c -luv -o checked
for behaviour in serves_files refuses_the_rest speaks_http sees_a_new_file; do
    check "it ${behaviour//_/ }" with_server checked "-Xmx16m -XX:+StressGC $verified" $behaviour
done
check "it holds under wrk with G1" with_server http -Xmx32m holds_under_wrk
check "it holds under wrk with CMS and checks" with_server checked "-Xmx32m -XX:+UseConcMarkSweepGC" holds_under_wrk
check "it holds under wrk with Parallel" with_server http "-Xmx32m -XX:+UseParallelGC $verified" holds_under_wrk
check "it names a missing folder" fails_with "cannot open the folder nowhere" ./http nowhere 0
check "it refuses a bad port" fails_with "usage: lull-http" ./http site 65536
