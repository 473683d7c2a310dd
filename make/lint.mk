# `make lint FILES="heap/region.c heap/region.h"` checks only those C files.
.PHONY: lint lint-format lint-includes lint-shell lint-gcc lint-clang lint-tidy

FILES = $(sort $(shell find $(wildcard include $(LIBRARY_FOLDERS) tests stress examples) -name '*.[ch]'))
SCRIPTS = .ci/run $(wildcard ci/*) $(shell find tests -name '*.sh')
each_source = printf '%s\n' $(filter %.c,$(FILES)) | xargs -r -P $(JOBS) -I {}

lint: lint-format lint-includes lint-shell lint-gcc lint-clang lint-tidy

lint-format:
	@echo "  clang-format" && clang-format --dry-run --Werror $(FILES)

lint-includes:
	@echo "  include rule" && ci/check-includes $(FILES)

lint-shell:
	@echo "  shellcheck" && shellcheck --external-sources $(SCRIPTS)

# Some of gcc's warnings come from its optimiser.
lint-gcc: DEPTH = -O2 -S -o /dev/null
lint-clang: DEPTH = -fsyntax-only
lint-gcc lint-clang: lint-%:
	@echo "  $* -Werror" && $(each_source) $* $(LANGUAGE_FLAGS) -fexceptions -Werror $(DEPTH) {}

lint-tidy:
	@echo "  clang-tidy" && $(each_source) clang-tidy --quiet {} -- $(LANGUAGE_FLAGS) -fno-caret-diagnostics
