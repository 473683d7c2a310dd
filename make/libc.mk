# The libc calls that lull exports: see runtime/libc/calls.h.

# lull's own use of them goes through the search order, so that a sanitizer sees it. No name of lull's starts otherwise.
$(SHARED): private LINK_FLAGS += '-Wl,--export-dynamic-symbol=[!l]*'

# With libc linked statically, a definition of one of its names would hide libc's own. So liblull.a has the names that
# the linker's --wrap gives, and liblull-dynamic-libc.a is the same library with libc's names.
WRAPPED := $(shell sed -nE 's/^(WAIT|EXPORT).([a-z0-9_]+).*/\2/p' runtime/libc/calls.h)
WRAP_FLAGS := -Wl$(subst $() ,,$(foreach name,$(WRAPPED),$(COMMA)--wrap=$(name)$(COMMA)-u$(COMMA)$(name)))
WITH_DYNAMIC_LIBC := $(BUILD)/lib/liblull-dynamic-libc.a
UNWRAPPED := $(BUILD)/lib/liblull-unwrapped.a

all install: $(WITH_DYNAMIC_LIBC) $(UNWRAPPED)

$(BUILD)/lull-wrapped.o: $(BUILD)/lull.o
	$(call show,rename) $(OBJCOPY) $(foreach name,$(WRAPPED),--redefine-sym $(name)=__wrap_$(name)) $< $@

$(WITH_DYNAMIC_LIBC): $(BUILD)/lull.o
$(UNWRAPPED): $(BUILD)/objects/runtime/libc/static/unwrapped.o
$(WITH_DYNAMIC_LIBC) $(UNWRAPPED):
	$(call show,archive) rm -f $@ && $(AR) qcs $@ $^
