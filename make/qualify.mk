# make soak       an hour of lull-stress, half under G1 at 1 ms and half under CMS; SOAK_SECONDS=600 makes it shorter
# make schedules  lull-stress against the stress build, which forces schedules
# make mutants    breaks the collector in many ways, and shows which harness notices; ONLY="NAME..." chooses
.PHONY: mutants soak schedules forced-build

SOAK_SECONDS ?= 3600
# For lull-stress.
ARGUMENTS ?= all

soak: $(BUILD)/bin/lull-stress
	@seconds=$$(awk "END { print $(SOAK_SECONDS) / 2 / $$($< list | wc -l) }" /dev/null) status=0; \
	for options in '-XX:+UseG1GC -XX:MaxGCPauseMillis=1' -XX:+UseConcMarkSweepGC; do \
	    LULL_OPTIONS="$$options $$LULL_OPTIONS" $< all --seconds $$seconds --timeline || status=1; \
	done; exit $$status

FORCED := $(BUILD)/forced
forced-build:
	@$(MAKE) $(PARALLEL) BUILD=$(FORCED) LIBRARY_FOLDERS="$(LIBRARY_FOLDERS) tests/stress/schedules" \
	    CPPFLAGS="$(CPPFLAGS) -include tests/stress/schedules/point.h" \
	    LDFLAGS="$(LDFLAGS) -Wl,--wrap=collector_new,--wrap=collector_free" $(FORCED)/bin/lull-stress

schedules: forced-build
	$(FORCED)/bin/lull-stress $(ARGUMENTS)

mutants:
	@BUILD="$(BUILD)" MAKE="$(MAKE)" JOBS=$(JOBS) tests/stress/mutants.sh $(ONLY)
