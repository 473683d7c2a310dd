# The program whose metrics and heap dump tests/operations/outside_tools_test.sh reads.
$(BUILD)/tests/operations/dumped: $(call objects_of,tests/operations/dumped.c) $(INTERNAL)
	$(call show,link) $(CC) $(LINK_FLAGS) $^ $(DEPENDENCIES) -o $@

test-programs: $(BUILD)/tests/operations/dumped
