#!/usr/bin/env bash
# Breaks a copy of the collector in each way that mutants/*.sh name, and expects a harness or a test to notice.
#   mutants.sh [NAME...]   all mutants, or the named ones
#   mutants.sh --apply     only checks that each substitution still applies
# shellcheck disable=SC2317 # the list calls the functions
set -euo pipefail
unset LULL_OPTIONS

work=${BUILD:-build}/mutants
limit_seconds=${MUTANT_SECONDS:-60}
caught=0 missed=0
declare -A wanted=() controls=()

# substituted FILE OLD NEW: prints the file with its one OLD replaced.
substituted() {
    local text
    text=$(<"$1")
    if [[ $text != *"$2"* || ${text#*"$2"} == *"$2"* ]]; then
        echo "$1 must contain this exactly once: $2" >&2
        return 1
    fi
    printf '%s\n' "${text/"$2"/"$3"}"
}

# build TREE: builds the program of the kind $build, and names it in $program.
build() {
    local target=build/bin/lull-stress
    program=$1/$target
    case $build in
    forced) target=forced-build program=$1/build/forced/bin/lull-stress ;;
    test) target=build/$harness program=$1/$target ;;
    script) target=all program=$1 ;;
    esac
    "${MAKE:-make}" -C "$1" -j "${JOBS:-2}" BUILD=build CFLAGS=-O2 "$target" >"$work/log" 2>&1 && return
    cat "$work/log" >&2
    exit 1
}

# passes SECONDS SEED
passes() {
    case $build in
    test) env ${options:+"CK_RUN_CASE=$options"} CK_DEFAULT_TIMEOUT="$limit_seconds" "$program" ;;
    script) (cd "$program" && BUILD=$PWD/build CC=${CC:-cc} MAKE=${MAKE:-make} JOBS=${JOBS:-2} bash "$harness") ;;
    *) LULL_OPTIONS=$options "$program" "$harness" --threads 4 --hang-seconds 15 --seconds "$1" --seed "$2" ;;
    esac >"$work/log" 2>&1
}

# A harness that fails anyway would catch everything.
run_control() {
    [[ -z ${controls[$build $harness $options]:-} ]] || return 0
    controls[$build $harness $options]=passed
    build "$work/original"
    passes 1 0 && return
    echo "$harness fails without any mutation:" >&2
    cat "$work/log" >&2
    exit 1
}

hunt() {
    local name=$1 file=$2 seed=0 began failure
    run_control
    rm -rf "$work/mutant"
    cp -a "$work/original" "$work/mutant"
    substituted "$file" "$3" "$4" >"$work/mutant/$file"
    build "$work/mutant"
    began=$SECONDS
    while ((SECONDS - began < limit_seconds)) && passes 5 $((++seed)); do :; done
    if failure=$(grep -m 1 -E '^(FAIL|not ok)|:[0-9]+:[EF]:' "$work/log"); then
        printf '%-40s %-24s %-8s %3d s  %.110s\n' "$name" "${harness##*/}" "$build" $((SECONDS - began)) "${failure#*: }"
        caught=$((caught + 1))
    else
        printf '%-40s %-24s %-8s SURVIVED\n' "$name" "${harness##*/}" "$build"
        missed=$((missed + 1))
    fi
}

# caught_by HARNESS [ordinary|forced [OPTIONS]]: holds for the mutants that follow.
caught_by() {
    harness=$1 build=${2:-ordinary} options=${3:-}
}

# caught_by_test PROGRAM [CASE] or caught_by_test SCRIPT: the same for a test, as `tests/runtime/weak_test-gcc`.
caught_by_test() {
    harness=$1 build=test options=${2:-}
    [[ $1 != *.sh ]] || build=script
}

for_each_mutant() {
    for list in tests/stress/mutants/*.sh; do
        # shellcheck disable=SC1090 # they are linted by themselves
        source "$list"
    done
}

if [[ ${1:-} == --apply ]]; then
    mutant() {
        substituted "$2" "$3" "$4" >/dev/null && return
        echo "The mutant $1 no longer applies: update it in tests/stress/mutants/." >&2
        missed=1
    }
    for_each_mutant
    exit "$missed"
fi

"$0" --apply
for name in "$@"; do
    if ! grep -q "^mutant $name " tests/stress/mutants/*.sh; then
        echo "tests/stress/mutants/ has no mutant called '$name'." >&2
        exit 2
    fi
    wanted[$name]=yes
done

# The copy keeps the files' times, so what is left of the last run is built again only where the source has changed.
mkdir -p "$work/original"
find "$work/original" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
cp -a Makefile make include runtime collectors barriers safepoint heap support packaging stress tests \
    bdw ci docs examples tools LICENSE "$work/original"

mutant() {
    if ((${#wanted[@]} == 0)) || [[ -n ${wanted[$1]:-} ]]; then hunt "$@"; fi
}
printf '%-40s %-24s %-8s %5s  %s\n' mutant harness build after failure
for_each_mutant
echo "$caught caught, $missed survived"
((missed == 0))
