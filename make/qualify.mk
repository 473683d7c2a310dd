# make soak       an hour of lull-stress, half under G1 at 1 ms and half under CMS; SOAK_SECONDS=600 makes it shorter
# make schedules  lull-stress against the stress build, which forces schedules
# make mutants    breaks the collector in many ways, and shows which harness notices; ONLY="NAME..." chooses
# make sanitize   the tests under ASan, UBSan and TSan; sanitize-address, -undefined and -thread run one
# make aarch64    the Check suites and the harnesses, cross-compiled and run by qemu-user
.PHONY: sanitize aarch64 mutants soak schedules forced-build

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
	    CPPFLAGS="$(CPPFLAGS) -DLULL_ASSERTIONS -include tests/stress/schedules/point.h" \
	    LDFLAGS="$(LDFLAGS) -Wl,--wrap=collector_new,--wrap=collector_free" $(FORCED)/bin/lull-stress

schedules: forced-build
	$(FORCED)/bin/lull-stress $(ARGUMENTS)

mutants:
	@BUILD="$(BUILD)" MAKE="$(MAKE)" JOBS=$(JOBS) tests/stress/mutants.sh $(ONLY)

SANITIZERS := address undefined thread
.PHONY: $(SANITIZERS:%=sanitize-%)
sanitize:
	@$(MAKE) --keep-going -j1 $(SANITIZERS:%=sanitize-%)
# ASan and TSan see only the host's malloc, and jemalloc holds more locks across a fork than TSan can follow.
$(SANITIZERS:%=sanitize-%): sanitize-%:
	@$(MAKE) $(PARALLEL) BUILD=$(BUILD)/$* SANITIZE=$* $(if $(filter undefined,$*),,JEMALLOC=no) run-tests

SYSROOT := $(abspath $(BUILD))/aarch64-libraries
SYSROOT_LIBRARIES := $(SYSROOT)/usr/lib/aarch64-linux-gnu

$(SYSROOT)/complete: ci/fetch-aarch64-libraries
	ci/install-packages aarch64
	ci/fetch-aarch64-libraries $(@D) && touch $@

aarch64: $(SYSROOT)/complete
	@PKG_CONFIG_LIBDIR=$(SYSROOT_LIBRARIES)/pkgconfig PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	    $(MAKE) $(PARALLEL) BUILD=$(BUILD)/aarch64 \
	    CC=aarch64-linux-gnu-gcc LD=aarch64-linux-gnu-ld OBJCOPY=aarch64-linux-gnu-objcopy AR=aarch64-linux-gnu-ar \
	    CPPFLAGS="-isystem $(SYSROOT)/usr/include -isystem $(SYSROOT)/usr/include/aarch64-linux-gnu" \
	    LDFLAGS="-L$(SYSROOT_LIBRARIES) -Wl,-rpath-link,$(SYSROOT_LIBRARIES)" \
	    EMULATOR="qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$(SYSROOT_LIBRARIES)" run-emulated
