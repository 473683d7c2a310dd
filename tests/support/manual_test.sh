#!/usr/bin/env bash
# shellcheck source=tests/packaging/checks.sh
source tests/packaging/checks.sh

"$BUILD/tests/support/option_reference" <docs/options.md >"$scratch/options.md"
check "docs/options.md agrees with the table (if not, run make docs)" diff docs/options.md "$scratch/options.md"
