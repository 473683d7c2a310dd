#!/usr/bin/env bash
# The harnesses under forced schedules, and that only the stress build has any.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
source tests/stress/passes.sh
stress=$BUILD/forced/bin/lull-stress
periodic='-Xms1m -XX:G1PeriodicGCInterval=1'
export LULL_STRESS_POINTS=$scratch/reached

grep -rhoE --include='*.[ch]' 'SCHEDULE_POINT_?\([A-Z_]+\)' include runtime collectors barriers safepoint heap support |
    sed 's/.*(//; s/)//' | sort -u >"$scratch/points"

reached_most_points() {
    (($(sort -u "$scratch/reached" | grep -cxFf "$scratch/points") * 2 > $(wc -l <"$scratch/points")))
}

# Some points need luck, so this runs only on request.
reached_every_point() {
    local seconds
    for seconds in 1 2 4 8; do
        sort -u "$scratch/reached" | diff "$scratch/points" - && return
        passes "$periodic" all --threads 8 --seconds "$seconds" --seed "$seconds" || return
    done
    sort -u "$scratch/reached" | diff "$scratch/points" -
}

# traces FILE...: what is left in them of the points.
traces() {
    strings -a "$@" | grep -xF -f "$scratch/points" -e lull_schedule_disturb_ -e LULL_STRESS_POINTS
}

only_the_stress_build_has_traces() {
    # Debugging information names enumerators, which may be spelt like points.
    objcopy --strip-debug "$BUILD/lib/liblull.so" "$scratch/library" &&
        objcopy --strip-debug "$BUILD/bin/lull-stress" "$scratch/program" &&
        traces "$BUILD/forced/lib/liblull.so" && ! traces "$scratch/library" "$scratch/program"
}

check "G1" passes '' all --threads 4 --seconds 0.7 --seed 1
check "CMS" passes -XX:+UseConcMarkSweepGC graph lock-free cache threads plain-large --threads 3 --seconds 0.4 --seed 2
check "Parallel" passes -XX:+UseParallelGC forest threads --threads 3 --seconds 0.4 --seed 3
check "giving memory back" passes "$periodic" sizes threads --threads 2 --seconds 0.7 --seed 4
check "most points were disturbed" reached_most_points
[[ ! ${EVERY_POINT:-} ]] || check "every point was disturbed" reached_every_point
check "no trace in the release build" only_the_stress_build_has_traces
