# lull-report needs no liblull. `make fuzz-report FUZZ_SECONDS=600` needs clang's libFuzzer.
.PHONY: fuzz-report

$(REPORT): $(call objects_of,tools/report/*.c)
	$(call show,link) $(CC) $(LINK_FLAGS) $^ -lm -o $@

FUZZ_REPORT := $(BUILD)/fuzz-report
# Without -no-pie, the AddressSanitizer of clang 14 fails now and then on kernels that randomise more address bits.
$(FUZZ_REPORT)/fuzzer: tests/report/fuzzer.c $(filter-out %/main.c %/files.c,$(wildcard tools/report/*.[ch]))
	$(call show,link) clang $(LANGUAGE_FLAGS) -O1 -no-pie -gline-tables-only -fno-sanitize-recover=all \
	    -fsanitize=fuzzer,address,undefined,float-divide-by-zero $(filter %.c,$^) -lm -o $@

FUZZ_LIMIT = -max_total_time=$(FUZZ_SECONDS)
fuzz-report: $(FUZZ_REPORT)/fuzzer
	@mkdir -p $(FUZZ_REPORT)/corpus
	$< $(FUZZ_REPORT)/corpus tests/report/logs $(FUZZ_LIMIT) -max_len=4096 -timeout=20 -artifact_prefix=$(FUZZ_REPORT)/

$(BUILD)/tests/report/program: $(call objects_of,tests/report/program.c) $(INTERNAL)
	$(call show,link) $(CC) $(LINK_FLAGS) $^ $(DEPENDENCIES) -o $@

test-programs: $(BUILD)/tests/report/program
