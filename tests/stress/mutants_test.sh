#!/usr/bin/env bash
# `make mutants` takes too long for every change, but its substitutions must keep up with the source.
source tests/packaging/checks.sh

check "every mutant still applies" tests/stress/mutants.sh --apply
