# libgc.so.1 and lull-run. `make ladder ARGS="w3m nix"` runs Debian's programs on BDW and on lull; ARGS=--help says more.
.PHONY: ladder

LIBGC := $(BUILD)/lib/lull/libgc.so.1
RUNNER := $(BUILD)/bin/lull-run
LIBGC_OBJECTS := $(call objects_of,bdw/*.c)

INSTALLED_PROGRAMS += $(RUNNER)
all install: $(LIBGC) $(RUNNER)

$(LIBGC_OBJECTS): OBJECT_FLAGS = $(LIBRARY_FLAGS)
$(LIBGC): $(LIBGC_OBJECTS) $(SHARED)
	$(call show,link) $(CC) -shared $(LINK_FLAGS) -Wl,-soname,$(@F) -Wl,-Bsymbolic-functions -z nodelete \
	    $(if $(SANITIZE),,-z defs) '-Wl,-rpath,$$ORIGIN/..' $^ -o $@

RUNNER_FLAGS = -DINSTALLED_LIBRARIES='"$(INSTALLED_LIBRARIES)"' -DSONAME='"$(SONAME)"'
$(BUILD)/runner-flags: export TEXT = $(RUNNER_FLAGS)
$(BUILD)/runner-flags: always
	@mkdir -p $(@D) && echo "$$TEXT" | cmp -s - $@ || echo "$$TEXT" > $@
$(RUNNER): tools/run/main.c include/lull/version.h $(BUILD)/flags $(BUILD)/runner-flags
	$(call show,link) $(CC) $(COMPILE_FLAGS) $(POINTER_FLAGS) $(RUNNER_FLAGS) $(LINK_FLAGS) $< -o $@
%/tools/run/main.c.passed: LINT_FLAGS += $(RUNNER_FLAGS)

ladder: $(LIBGC) $(RUNNER)
	@ci/install-packages build ladder
	@BUILD="$(BUILD)" tests/bdw/ladder/run.py $(ARGS)
