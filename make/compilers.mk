# `make newest-compilers` runs tests/compilers with conda-forge's newest gcc and clang, which micromamba installs.
# COMPILER_PACKAGES="gcc gxx clang=21 clangxx lld llvm-tools" chooses other versions.
.PHONY: newest-compilers

COMPILER_PACKAGES ?= gcc gxx clang clangxx lld llvm-tools
NEWEST := $(abspath $(BUILD))/newest-compilers
# These compilers link against an older libc than liblull's, and their clang has a plugin for no linker but lld.
NEWEST_FLAGS := -Wl,--allow-shlib-undefined
NEWEST_CLANG_FLAGS := --start-no-unused-arguments -fuse-ld=lld $(NEWEST_FLAGS) --end-no-unused-arguments

newest-compilers: all
	@command -v micromamba >/dev/null || { echo "make newest-compilers needs micromamba in PATH." >&2; exit 1; }
	rm -rf $(NEWEST) && micromamba create --yes --quiet --prefix $(NEWEST) --override-channels --channel conda-forge \
	    $(COMPILER_PACKAGES)
	@for compiler in gcc clang; do $(NEWEST)/bin/$$compiler --version | sed 1q; done
	@GCC="$(NEWEST)/bin/gcc $(NEWEST_FLAGS)" CLANG="$(NEWEST)/bin/clang $(NEWEST_CLANG_FLAGS)" \
	    GXX="$(NEWEST)/bin/g++ $(NEWEST_FLAGS)" CLANGXX="$(NEWEST)/bin/clang++ $(NEWEST_CLANG_FLAGS)" \
	    BUILD="$(abspath $(BUILD))" MAKE="$(MAKE)" JOBS=$(JOBS) ci/run-tests $(wildcard tests/compilers/*_test.sh)
