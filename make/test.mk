# Every tests/**/*_test.c is one Check program, and every tests/**/*_test.sh is a script.
# `make test ONLY="options tests/heap"` runs those whose path contains one of the words.
.PHONY: test test-programs run-tests run-emulated

ALL_TESTS := $(sort $(wildcard $(foreach depth,tests/* tests/*/*,$(depth)/*_test.c $(depth)/*_test.sh)))
TESTS := $(if $(ONLY),$(foreach test,$(ALL_TESTS),$(if $(strip \
    $(foreach word,$(ONLY),$(findstring $(word),$(test)))),$(test))),$(ALL_TESTS))

# What a stack scan finds depends on the compiler, so both build these, as NAME_test-gcc and NAME_test-clang.
# A sanitizer belongs to one compiler, and a sanitized library is not one to install.
ifeq ($(SANITIZE)$(EMULATOR),)
BY_BOTH := $(filter-out tests/collectors/policy/%,$(filter tests/runtime/%.c tests/collectors/%.c,$(TESTS)))
else
TESTS := $(filter %/harnesses_test.sh %.c,$(filter-out tests/packaging/%,$(TESTS)))
endif

# The tags, or names, of tests that cannot run in this build.
SKIPPED := $(if $(filter no,$(JEMALLOC)),purging_gives_freed_pages_back)
# These cannot start threads in a forked child: ASan can, unless the fork caught its allocator locked. They also need
# memory of their own under one test's limit, or do not apply the limit.
ifneq ($(filter address thread,$(SANITIZE))$(EMULATOR),)
TESTS := $(filter-out %/fork_test.c,$(TESTS))
SKIPPED += both_sides_of_a_fork_go_on_collecting
SKIPPED += threads_after_fork a_copy_without_memory_fails_the_call_and_nothing_else
export ASAN_OPTIONS ?= allocator_may_return_null=1:use_sigaltstack=0
export TSAN_OPTIONS ?= allocator_may_return_null=1:die_after_fork=0
endif
# Their allocators keep mappings of their own, and their frames are larger.
ifneq ($(filter address thread,$(SANITIZE)),)
TESTS := $(filter-out %/fiber_reserve_test.c,$(TESTS))
SKIPPED += lull_collect_gives_a_spike_back_and_the_mappings_stay
endif
# qemu-user refuses the clone that copies the process for a histogram or a dump, cannot run a program again, and drops
# advice about huge pages. It has neither seccomp nor process_vm_readv, which the tests of guard pages need.
ifneq ($(EMULATOR),)
SKIPPED += runs_itself the_kernel_is_told_whether_the_heap_wants_huge_pages
TESTS := $(filter-out %/guard_pages_test.c,$(TESTS))
TESTS := $(filter-out $(addprefix tests/operations/,%inspection_test.c dump_file_test.c sampling_test.c),$(TESTS))
endif

# ThreadSanitizer delays signals, and cannot follow a switch of stacks.
ifeq ($(SANITIZE),thread)
# It also misses all ordering in a thread that was cancelled in poll or read.
SKIPPED += a_parked_fiber_keeps_plain_objects in_the_stack_of_a_fiber frames_below_a_coroutine_in_a_local_array
SKIPPED += signal cancellation_leaves_the_blocking_state_and_detaches
TESTS := $(filter-out %/fibers_test.c %/fiber_exit_test.c,$(TESTS))
TESTS := $(filter-out $(shell grep -LE '^(START_)?TEST' $(filter %.c,$(ALL_TESTS))),$(TESTS))
endif
export CK_EXCLUDE_TAGS := $(SKIPPED)

TEST_SCRIPTS := $(filter %.sh,$(TESTS))
TEST_PROGRAMS := $(foreach test,$(BY_BOTH:.c=),$(BUILD)/$(test)-gcc $(BUILD)/$(test)-clang) \
    $(patsubst %.c,$(BUILD)/%,$(filter-out $(BY_BOTH) %.sh,$(TESTS)))
HARNESS_OBJECTS := $(filter-out %_test.o,$(call objects_of,tests/harness/*.c))

$(BUILD)/objects/%-gcc.o: %.c $(BUILD)/flags
	$(call show,compile) gcc $(COMPILE_FLAGS) -O2 $(gcc_CFLAGS) $(OBJECT_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/objects/%-clang.o: %.c $(BUILD)/flags
	$(call show,compile) clang $(COMPILE_FLAGS) -O2 $(clang_CFLAGS) $(OBJECT_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/tests/%: $(BUILD)/objects/tests/%.o $(HARNESS_OBJECTS) $(JEMALLOC_OBJECT) $(INTERNAL)
	$(call show,link) $(CC) $(LINK_FLAGS) $^ $$(pkg-config --libs check) $(DEPENDENCIES) -o $@

$(addprefix $(BUILD)/tests/runtime/fiber_reserve_test,-gcc -clang) $(BUILD)/tests/runtime/fiber_reserve_test: \
    private LINK_FLAGS += -Wl,-z,lazy

$(BUILD)/tests/stress/faults_test: private LINK_FLAGS += \
    -Wl,--wrap=mmap,--wrap=munmap,--wrap=arena_allocate,--wrap=arena_allocate_lines

test:
	@ci/install-packages build test deb
	@$(MAKE) $(PARALLEL) run-tests

test-programs: $(TEST_PROGRAMS) $(if $(TEST_SCRIPTS),all) $(if $(filter %/schedules_test.sh,$(TESTS)),forced-build)

run-tests: test-programs
	@BUILD="$(abspath $(BUILD))" CC="$(CC)" MAKE="$(MAKE)" JOBS=$(JOBS) SANITIZE=$(SANITIZE) \
	    ci/run-tests $(TEST_SCRIPTS) $(TEST_PROGRAMS)

# For `make aarch64`. Of the scripts, only the harnesses' can use an emulator.
$(BUILD)/%-emulated.sh: $(BUILD)/% always
	@echo 'exec $(EMULATOR) $<' > $@

run-emulated: $(TEST_PROGRAMS:=-emulated.sh) $(BUILD)/bin/lull-stress $(BUILD)/bin/lull-kv
	@BUILD="$(abspath $(BUILD))" EMULATOR="$(EMULATOR)" JOBS=$(JOBS) \
	    ci/run-tests $(filter %/harnesses_test.sh,$(TESTS)) $(filter %.sh,$^)
