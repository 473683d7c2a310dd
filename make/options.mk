# `make docs` rewrites the reference in docs/options.md. `make fuzz-options FUZZ_SECONDS=600` needs clang's libFuzzer.
.PHONY: docs fuzz-options

OPTION_REFERENCE := $(BUILD)/tests/support/option_reference
FUZZ_SECONDS ?= 60
FUZZ := $(BUILD)/fuzz-options
FUZZED := $(wildcard support/options/*.c) $(addprefix support/,error.c os.c log/format.c side_stack.c metadata.c arena_libc.c)

$(OPTION_REFERENCE): $(call objects_of,tests/support/option_reference.c) $(INTERNAL)
	$(call show,link) $(CC) $(LINK_FLAGS) $^ $(DEPENDENCIES) -o $@

test-programs: $(OPTION_REFERENCE)

docs: $(OPTION_REFERENCE)
	$< < docs/options.md > $(BUILD)/options.md && cp $(BUILD)/options.md docs/options.md

$(FUZZ)/fuzzer: tests/support/option_fuzzer.c $(FUZZED) $(wildcard support/*.h support/*/*.h)
	$(call show,link) clang $(LANGUAGE_FLAGS) $(clang_CFLAGS) -O1 -g -fsanitize=fuzzer,address,undefined \
	    -fno-sanitize-recover=all $(filter %.c,$^) -o $@

fuzz-options: $(FUZZ)/fuzzer
	@mkdir -p $(FUZZ)/corpus $(FUZZ)/folder
	@sed -n 's/^ROW(\([A-Za-z0-9]*\), SWITCH.*/"-XX:+\1"/p; s/^ROW(\([A-Za-z0-9]*\),.*/"-XX:\1="/p' \
	    support/options/rows.h > $(FUZZ)/words
	@printf '"%s"\n' -Xmx -Xms -Xmn -Xlog: -Xloggc: gc+age=trace :file= :uptime :filecount= ,filesize= @f >> $(FUZZ)/words
	cd $(FUZZ)/folder && ../fuzzer ../corpus -dict=../words -max_total_time=$(FUZZ_SECONDS) -close_fd_mask=3 -timeout=10
