# make newest-compilers  tests/compilers with conda-forge's newest gcc and clang; needs micromamba
# make compiler-costs    the instructions that the flags against disguised pointers add; needs valgrind
.PHONY: newest-compilers compiler-costs

newest-compilers: all
	@BUILD="$(abspath $(BUILD))" MAKE="$(MAKE)" JOBS=$(JOBS) ci/test-newest-compilers "$(abspath $(BUILD))/compilers"

compiler-costs: all
	@command -v valgrind >/dev/null || { echo "make compiler-costs needs valgrind." >&2; exit 1; }
	@BUILD="$(abspath $(BUILD))" MAKE="$(MAKE)" tests/compilers/costs.sh
