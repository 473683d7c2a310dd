# `make bench ARGS="cache-paced --threads 1,2"` and `make bench-goals ARGS="memory server"`; ARGS=--help says more.
# The scripts ask make for the programs that they need.
.PHONY: bench bench-goals

BENCH := $(BUILD)/bench
bench_objects = $(patsubst %,$(BUILD)/objects/stress/bench/%.o,$(1))
YARDSTICK_SOURCES := $(addprefix stress/bench/,yardstick.c driver.c workloads.c)
PEER_HEADERS := $(wildcard stress/bench/*.h stress/bench/peers/*.h stress/bench/peers/*/*.h)

$(BENCH)/yardstick: $(call bench_objects,yardstick driver workloads)
$(BENCH)/scenarios: $(call bench_objects,scenarios driver workloads)
$(BENCH)/idle: $(call bench_objects,idle workloads)
$(BENCH)/startup: $(call bench_objects,startup)
$(addprefix $(BENCH)/,yardstick scenarios idle startup): $(SHARED)
	$(call show,link) $(CC) $(LINK_FLAGS) $(filter %.o,$^) $(SHARED) -Wl,-rpath,'$$ORIGIN/../lib' -o $@

# A peer is the same source with another lull.h. Without -fno-builtin-malloc, malloc and memset become the slower calloc.
# Sanitizers replace malloc and do not work with BDW, so the peers go without them.
$(BENCH)/malloc $(BENCH)/jemalloc: PEER := malloc
$(BENCH)/bdw: PEER := bdw
$(BENCH)/kv-jemalloc: PEER := kv
$(BENCH)/jemalloc $(BENCH)/kv-jemalloc: PEER_LIBRARY := -ljemalloc
$(BENCH)/bdw: PEER_LIBRARY := -lgc
$(addprefix $(BENCH)/,malloc jemalloc bdw): $(YARDSTICK_SOURCES)
$(BENCH)/kv-jemalloc: examples/lull-kv.c $(wildcard examples/kv/*.h)
$(addprefix $(BENCH)/,malloc jemalloc bdw kv-jemalloc): $(PEER_HEADERS) $(BUILD)/flags
	$(call show,compile) $(CC) -Istress/bench/peers/$(PEER) $(LANGUAGE_FLAGS) $(CPPFLAGS) $(CFLAGS) \
	    -fno-builtin-malloc $(filter %.c,$^) $(LDFLAGS) $(PEER_LIBRARY) -o $@

$(BENCH)/lull-plain: $(YARDSTICK_SOURCES) $(PEER_HEADERS) $(SHARED)
	$(call show,compile) $(CC) -Istress/bench/peers/lull-plain $(COMPILE_FLAGS) $(POINTER_FLAGS) $(filter %.c,$^) \
	    $(LINK_FLAGS) $(SHARED) -Wl,-rpath,'$$ORIGIN/../lib' -o $@

bench: SCRIPT := compare
bench-goals: SCRIPT := goals
bench bench-goals:
	@ci/install-packages build bench
	+@BUILD="$(BUILD)" stress/bench/$(SCRIPT).py $(ARGS)
