# `make lint FILES="heap/heap.c heap/heap.h"` checks only the named files.
# A C file that has passed is checked again only when it, a header of it or these rules change.
.PHONY: lint lint-format lint-includes lint-links lint-shell lint-python lint-c

LINTED_FOLDERS := $(wildcard include $(LIBRARY_FOLDERS) bdw tests stress examples tools packaging)
PLAIN_SCRIPTS := .ci/run $(filter-out ci/layers,$(wildcard ci/*)) packaging/command-page packaging/compiler-flags packaging/install packaging/symbols
FILES = $(PLAIN_SCRIPTS) $(shell find $(LINTED_FOLDERS) $(wildcard models) \
    -name '*.[ch]' -not -path 'models/*' -o -name '*.cpp' -o -name '*.sh' -o -name '*.py')
CHOSEN := $(sort $(FILES))
C_FILES := $(filter %.c %.h %.cpp,$(CHOSEN))
SCRIPTS := $(filter %.sh $(PLAIN_SCRIPTS),$(CHOSEN))
PYTHON_FILES := $(filter %.py,$(CHOSEN))

# The analyser follows paths through each function until it has seen this many states. Its own limit, 225000, takes
# several times as long: use that for a deep check.
ANALYSER_NODES ?= 20000

lint:
	@$(MAKE) $(PARALLEL) --keep-going --output-sync lint-format lint-includes lint-links lint-shell lint-python lint-c

lint-format:
	@$(if $(C_FILES),echo "  clang-format" && clang-format --dry-run --Werror $(C_FILES))

lint-includes:
	@$(if $(C_FILES),echo "  include rule" && ci/check-includes $(C_FILES))

lint-links: $(LIBRARY_OBJECTS)
	@echo "  link rule" && ci/check-links $(BUILD)/objects $(LIBRARY_OBJECTS:$(BUILD)/objects/%=%)

lint-shell:
	@$(if $(SCRIPTS),echo "  shellcheck" && shellcheck --external-sources $(SCRIPTS))

lint-python:
	@$(if $(PYTHON_FILES),echo "  flake8 and mypy" && flake8 --max-line-length 120 $(PYTHON_FILES) && \
	    mypy --strict --cache-dir $(BUILD)/mypy $(PYTHON_FILES))

LINT_STAMPS := $(patsubst %,$(BUILD)/lint/$(ANALYSER_NODES)/%.passed,$(filter %.c %.cpp,$(CHOSEN)))
lint-c: $(LINT_STAMPS)
	@:

LINT_FLAGS = $(LANGUAGE_FLAGS) -DLULL_ASSERTIONS -fexceptions -Werror
%.cpp.passed: LINT_FLAGS = $(filter-out -std=%,$(LANGUAGE_FLAGS)) -std=c++17 -Werror

# Some of gcc's warnings come from its optimiser. clang-tidy gives clang's.
$(LINT_STAMPS): $(BUILD)/lint/$(ANALYSER_NODES)/%.passed: % .clang-tidy make/lint.mk
	@mkdir -p $(@D) && echo "  lint $<"
	@gcc $(LINT_FLAGS) -O2 $(gcc_CFLAGS) -S -o /dev/null -MMD -MP -MT $@ -MF $(@:.passed=.d) $<
	@clang-tidy --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_NODES)
	@touch $@

-include $(wildcard $(LINT_STAMPS:.passed=.d))
