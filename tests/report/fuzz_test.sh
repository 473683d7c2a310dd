#!/usr/bin/env bash
# A short, seeded run of lull-report's fuzzer, under AddressSanitizer.
source tests/packaging/checks.sh
check "the fuzzer finds nothing" "${MAKE:-make}" fuzz-report FUZZ_REPORT="$scratch" FUZZ_LIMIT="-seed=1 -runs=3000"
