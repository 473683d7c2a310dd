# make demo-plain   the demo, with lull-kv built as plain C
# make soak-plain   an hour of plain memory full of random bytes; fails on growth. ARGS="SECONDS REQUESTS-A-SECOND"
.PHONY: demo-plain soak-plain

$(BUILD)/objects/examples/lull-kv-plain.o: examples/lull-kv.c $(BUILD)/flags
	$(call show,compile) $(CC) -Iexamples/kv/plain $(COMPILE_FLAGS) $(POINTER_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/bin/lull-kv-plain: $(BUILD)/objects/examples/lull-kv-plain.o
$(BUILD)/bin/lull-soak: $(call objects_of,stress/soak/*.c)
$(BUILD)/bin/lull-kv-plain $(BUILD)/bin/lull-soak: $(SHARED)
	$(call show,link) $(CC) $(LINK_FLAGS) $(filter %.o,$^) $(SHARED) -Wl,-rpath,'$$ORIGIN/../lib' -lm -o $@

demo-plain:
	@ci/install-packages build
	@$(MAKE) $(PARALLEL) $(BUILD)/bin/lull-demo $(BUILD)/bin/lull-kv-plain
	$(BUILD)/bin/lull-demo $(BUILD)/bin/lull-kv-plain

soak-plain: $(BUILD)/bin/lull-soak
	$< $(or $(ARGS),3600 8000)

test-programs: $(BUILD)/bin/lull-kv-plain $(BUILD)/bin/lull-soak
