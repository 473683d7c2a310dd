# make            the libraries and programs, in $(BUILD)
# make install    into $(PREFIX); also uninstall, dist and deb (make/package.mk)
# make demo       the example server under its own load
# make stress     every stress harness
# make test       the tests (make/test.mk)
# make lint       the formatter, the linters and both compilers (make/lint.mk)

BUILD ?= build
PREFIX ?= /usr/local
# Absolute, or below PREFIX.
LIBDIR ?= lib
# `no` leaves it to the system's loader to find the library.
RPATH ?= $(if $(filter /usr /usr/,$(PREFIX)),no,yes)
$(if $(filter yes no,$(RPATH)),,$(error RPATH is yes or no, not '$(RPATH)'))
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
JOBS ?= 2
# address, undefined or thread
SANITIZE ?=
# `no` takes lull's own tables from the host's malloc.
JEMALLOC ?= yes
$(if $(filter yes no,$(JEMALLOC)),,$(error JEMALLOC is yes or no, not '$(JEMALLOC)'))

VERSION := $(shell sed -n 's/^.define LULL_VERSION_[A-Z]* //p' include/lull/version.h | paste -s -d .)
# The number rises when a program built against the last release would no longer run.
SONAME := liblull.so.1
SYMBOLS := packaging/symbols.map

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all demo stress clean always

# These switch off the optimisations that disguise pointers. Tests and lint name their compilers.
POINTER_FLAGS := $(shell packaging/compiler-flags $(CC))
gcc_CFLAGS = $(shell packaging/compiler-flags gcc)
clang_CFLAGS = $(shell packaging/compiler-flags clang)

SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
LANGUAGE_FLAGS := -std=gnu11 -D_GNU_SOURCE -pthread -Wall -Wextra -I. -Iinclude
PROCESSOR := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>&1)))
MACHINE_FLAGS := $(if $(filter x86_64,$(PROCESSOR)),-mpopcnt)
COMPILE_FLAGS = $(LANGUAGE_FLAGS) $(MACHINE_FLAGS) $(SANITIZER_FLAGS) $(CPPFLAGS) $(CFLAGS)
LINK_FLAGS = -pthread $(SANITIZER_FLAGS) $(CFLAGS) -Wl,-z,now $(LDFLAGS)
# No PLT: lazy binding would take kilobytes of a fiber's stack, also in the stop signal's handler.
LIBRARY_FLAGS := -fPIC -fno-plt -fvisibility=hidden -fexceptions -ftls-model=initial-exec
DEPENDENCIES := -lurcu-bp -lurcu-cds -lurcu-common -lhwloc -lm
# See make/jemalloc.mk.
ifeq ($(JEMALLOC),yes)
JEMALLOC_OBJECT := $(BUILD)/jemalloc.o
JEMALLOC_SHARED := $(BUILD)/lib/$(subst .so,-jemalloc.so,$(SONAME))
JEMALLOC_FILTER := -Wl,--auxiliary,$(notdir $(JEMALLOC_SHARED)) '-Wl,-rpath,$$ORIGIN'
endif

objects_of = $(patsubst %.c,$(BUILD)/objects/%.o,$(sort $(wildcard $(1))))
LIBRARY_FOLDERS := runtime runtime/* collectors/* collectors barriers safepoint heap support support/*
LIBRARY_OBJECTS := $(call objects_of,$(LIBRARY_FOLDERS:=/*.c))
# The same with assertions, for the tests.
ASSERTING_OBJECTS := $(LIBRARY_OBJECTS:$(BUILD)/objects/%=$(BUILD)/asserting/%)
KV_OBJECTS := $(call objects_of,examples/lull-kv.c)
DEMO_OBJECTS := $(call objects_of,examples/demo/*.c)
STRESS_OBJECTS := $(call objects_of,stress/*.c stress/harnesses/*.c)

REPORT := $(BUILD)/bin/lull-report
SHARED := $(BUILD)/lib/$(SONAME)
STATIC := $(BUILD)/lib/liblull.a
NO_UDEV := $(BUILD)/lib/liblull-no-udev.a
INTERNAL := $(BUILD)/liblull-internal.a
INSTALLED_PROGRAMS := $(BUILD)/bin/lull-kv $(BUILD)/bin/lull-stress $(REPORT)
PROGRAMS := $(INSTALLED_PROGRAMS) $(BUILD)/bin/lull-demo

# V=1 shows whole commands. A sub-make shares its parent's -j, if there is one.
show = @mkdir -p $(@D)$(if $(V),; set -x;, && echo "  $(1) $@" &&)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# A program finds the library from its own place, in the build and once installed.
COMMA := ,
INSTALLED_LIBRARIES = $(shell PREFIX="$(PREFIX)" LIBDIR="$(LIBDIR)" packaging/install path-to-libraries)
RUN_PATH = $$ORIGIN/../lib$(if $(filter-out lib,$(LIBDIR)),:$$ORIGIN/$(INSTALLED_LIBRARIES))

all: $(SHARED) $(STATIC) $(NO_UDEV) $(PROGRAMS)

# These files change only with their text, so other flags, or a deleted source, cause a rebuild.
$(BUILD)/flags: export TEXT = $(CC) $(COMPILE_FLAGS) $(LIBRARY_FLAGS) $(POINTER_FLAGS) $(LINK_FLAGS)
$(BUILD)/members: export TEXT = $(LIBRARY_OBJECTS:$(BUILD)/%=%) $(notdir $(JEMALLOC_OBJECT))
$(BUILD)/rpath: export TEXT = $(if $(filter yes,$(RPATH)),"-Wl$(COMMA)-rpath$(COMMA)$(RUN_PATH)")
$(BUILD)/flags $(BUILD)/members $(BUILD)/rpath: always
	@mkdir -p $(@D) && echo "$$TEXT" | cmp -s - $@ || echo "$$TEXT" > $@

$(LIBRARY_OBJECTS): OBJECT_FLAGS = $(LIBRARY_FLAGS)
$(BUILD)/objects/packaging/%.o: OBJECT_FLAGS = -fPIC
$(BUILD)/objects/tests/%.o: OBJECT_FLAGS = -DLULL_ASSERTIONS
$(BUILD)/asserting/%.o: %.c $(BUILD)/flags
	$(call show,compile) $(CC) $(COMPILE_FLAGS) $(POINTER_FLAGS) $(LIBRARY_FLAGS) -DLULL_ASSERTIONS -MMD -MP -c $< -o $@
$(BUILD)/objects/%.o: %.c $(BUILD)/flags
	$(call show,compile) $(CC) $(COMPILE_FLAGS) $(POINTER_FLAGS) $(OBJECT_FLAGS) -MMD -MP -c $< -o $@

# nodelete: dlclose of a plugin must not unmap lull under its threads and signal handler.
# clang leaves a sanitizer's symbols for the program to define.
$(SHARED): $(LIBRARY_OBJECTS) $(BUILD)/members $(SYMBOLS) $(JEMALLOC_SHARED)
	$(call show,link) $(CC) -shared $(LINK_FLAGS) -Wl,-soname,$(SONAME) -Wl,-Bsymbolic-functions -z nodelete \
	    -Wl,--version-script,$(SYMBOLS) $(if $(SANITIZE),,-z defs) $(JEMALLOC_FILTER) \
	    $(LIBRARY_OBJECTS) $(DEPENDENCIES) -o $@
	@ln -sf $(SONAME) $(@D)/liblull.so

# One object, whose internal names are local and so cannot collide with a program's.
$(BUILD)/lull.o: $(LIBRARY_OBJECTS) $(JEMALLOC_OBJECT) $(BUILD)/members
	$(call show,link) $(LD) -r --force-group-allocation $(filter %.o,$^) -o $@ && \
	    $(OBJCOPY) --localize-hidden --wildcard --localize-symbol='lull_jemalloc_*' $@

$(STATIC): $(BUILD)/lull-wrapped.o # see make/libc.mk
$(INTERNAL): $(ASSERTING_OBJECTS) $(BUILD)/members
$(NO_UDEV): $(BUILD)/objects/packaging/no_udev.o
$(STATIC) $(INTERNAL) $(NO_UDEV):
	$(call show,archive) rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/bin/lull-kv: $(KV_OBJECTS)
$(BUILD)/bin/lull-demo: $(DEMO_OBJECTS)
$(BUILD)/bin/lull-stress: $(STRESS_OBJECTS)
$(filter-out $(REPORT),$(PROGRAMS)): $(SHARED) $(BUILD)/rpath
	$(call show,link) $(CC) $(LINK_FLAGS) $(filter %.o,$^) $(SHARED) "@$(BUILD)/rpath" -lm -o $@

demo:
	@ci/install-packages build
	@$(MAKE) $(PARALLEL) $(BUILD)/bin/lull-demo $(BUILD)/bin/lull-kv
	$(BUILD)/bin/lull-demo $(BUILD)/bin/lull-kv

stress: $(BUILD)/bin/lull-stress
	$< all

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard make/*.mk))
-include $(wildcard $(foreach tree,objects asserting,$(addprefix $(BUILD)/$(tree)/,*/*.d */*/*.d */*/*/*.d)))
