#!/usr/bin/env bash
# The benchmark scripts, on tiny cases. What they measure is not judged here.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS
# The scripts run make, so they get a copy of the build, which other tests are using.
mkdir "$scratch/build" && cp -a "$BUILD"/{flags,objects} "$scratch/build" || exit 1
export BUILD=$scratch/build
compare=stress/bench/compare.py
tiny=(--scale 0.002 --runs 1)
saved=$BUILD/bench/results.json

# elements FILE NAME: how many the picture has, if it is well-formed.
elements() {
    python3 -c 'import sys, xml.dom.minidom as m; print(len(m.parse(sys.argv[1]).getElementsByTagName(sys.argv[2])))' "$@"
}

# The script itself fails if checksums differ.
compares() {
    $compare trees queue cache-paced --runners lull,lull-plain,malloc,jemalloc,bdw --threads 1,3 "${tiny[@]}" \
        >"$scratch/table" &&
        [[ $(grep -cE '^\| (lull|lull-plain|malloc|jemalloc|bdw) +\| +[0-9]' "$scratch/table") == 30 ]] &&
        [[ $(grep -c ' 3 threads; checksum' "$scratch/table") == 3 ]] &&
        [[ $(elements "$BUILD/bench/results.svg" polyline) == 10 ]]
}

agrees_on_other_shapes() {
    $compare lru sessions buffers cache-crowd --runners lull,lull-plain,lull-run,malloc "${tiny[@]}" \
        --save "$scratch/shapes.json" >"$scratch/shapes" &&
        [[ $(grep -cE '^\| [a-z-]+ +\| +[0-9]' "$scratch/shapes") == 16 ]] &&
        grep ' 64 threads; checksum' "$scratch/shapes"
}

draws_saved_results() {
    $compare --load "$saved" --svg "$scratch/again.svg" | grep '^|' | diff - <(grep '^|' "$scratch/table") &&
        cmp "$scratch/again.svg" "$BUILD/bench/results.svg"
}

keeps_names_as_text() {
    sed 's/"bdw"/"<b>\&"/g' "$saved" >"$scratch/odd.json" && $compare --load "$scratch/odd.json" &&
        [[ $(elements "$scratch/odd.svg" b) == 0 ]] && grep -F '&lt;b&gt;&amp;' "$scratch/odd.svg"
}

reports_a_failed_run() {
    fails_with '^\| lull +\| +failed' $compare trees --runners lull,malloc "${tiny[@]}" --lull-options=-Xmxlots \
        --save "$scratch/failed.json"
}

# With this many requests, every thread builds the deepest tree.
leaves_room_for_each_thread() {
    $compare trees --runners lull --threads 4 --scale 0.002 --length 20 --runs 1 --save "$scratch/deep.json" |
        grep 'in 96 MiB, 80,000 requests'
}

# A missed goal gives 1, and a failed measurement 2.
measures_goals() {
    stress/bench/goals.py target-cache-1ms serial-cache memory-small idle server-pipelined --scale 0.02 --length 0.5 \
        --lull-options=-Xmn1m >"$scratch/goals"
    local status=$?
    cat "$scratch/goals"
    ((status < 2)) && [[ $(grep -cE '\| (met|MISSED) ' "$scratch/goals") == 7 ]] && grep 'serial share' "$scratch/goals"
}

check "lull, typed and plain, malloc, jemalloc and BDW agree, on 1 and 3 threads" compares
check "so do the other workloads, and a case keeps its own thread count" agrees_on_other_shapes
check "saved results give the same tables and picture" draws_saved_results
check "names stay text in the picture" keeps_names_as_text
check "a failed run of lull fails the comparison" reports_a_failed_run
check "the heap of trees grows with the threads" leaves_room_for_each_thread
check "an unknown runner" fails_with "'hoard' is not one of lull," $compare --runners hoard
check "a file of something else" fails_with "does not hold saved results" $compare --load Makefile --svg "$scratch/no.svg"
check "the goals are measured" measures_goals
