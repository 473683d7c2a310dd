# lull-cmd needs no liblull.
CMD := $(BUILD)/bin/lull-cmd
INSTALLED_PROGRAMS += $(CMD)
all: $(CMD)

$(CMD): $(call objects_of,tools/cmd/*.c)
	$(call show,link) $(CC) $(LINK_FLAGS) $^ -o $@

# The program that tests/operations/cmd_test.sh commands: built as users do, without debugging information.
$(BUILD)/tests/operations/leaky: tests/operations/leaky.c $(SHARED)
	$(call show,link) $(CC) $(LANGUAGE_FLAGS) $(SANITIZER_FLAGS) -O2 $(POINTER_FLAGS) $< $(SHARED) \
	    -Wl,-rpath,$(abspath $(BUILD))/lib -o $@

test-programs: $(BUILD)/tests/operations/leaky
