# shellcheck shell=bash
# Sourced by mutants.sh: exits on fibers, the stack reserve, and AddressSanitizer's fake stacks.

caught_by_test tests/runtime/fiber_exit_test-gcc the_cleanup_may_block_allocate_and_collect
mutant exit-from-fiber-not-followed safepoint/fiber.c '!parked && !mutator_owns(self, frame)' '!parked'
mutant cancelled-fiber-stays-blocked safepoint/safe.c 'leave_on_return(NULL);' ''
mutant result-of-exit-on-fiber-not-held runtime/core/attach.c 'attach_exit_callback(NULL);' ';'

caught_by_test tests/runtime/fiber_exit_test-gcc the_cleanup_may_begin_by_freeing_the_fiber
mutant cleanup-taken-for-its-fiber runtime/core/attach.c 'return limit ? fiber : NULL;' 'return fiber;'

caught_by_test tests/runtime/fiber_exit_test-gcc the_cleanup_may_begin_by_detaching
mutant cleanup-cannot-detach runtime/core/attach.c 'runtime_follow_exit(self);' ';'

caught_by_test tests/runtime/fiber_exit_test-gcc the_signal_stops_the_cleanup_and_finds_its_objects
mutant cleanup-frames-not-scanned safepoint/stack.c 'scan_stack(scan, &detour, detour.detour_high);' ''

caught_by_test tests/runtime/fiber_exit_test-gcc a_handler_may_be_on_the_stack_of_a_parked_fiber
mutant handler-on-parked-fiber-not-followed safepoint/fiber.c 'found = fiber;' ';'

caught_by_test tests/runtime/fibers_test-gcc mistakes_are_fatal_and_name_the_remedy
mutant unannounced-return-taken-for-exit runtime/threads/fibers.c 'self->fiber != fiber)' 'false)'

caught_by_test tests/runtime/fibers_test-gcc a_stream_s_callback_on_a_fiber_keeps_its_objects_and_the_fiber_s
mutant side-stack-not-scanned safepoint/safe.c '.pointer = departed, .detour = frame,' '.pointer = departed,'

caught_by_test tests/runtime/fiber_reserve_test-gcc no_call_needs_more_than_the_reserve
mutant pause-runs-on-the-fiber safepoint/safe.c 'job->in_place ?' 'true ?'

caught_by_test tests/runtime/fiber_reserve_test-gcc waiting_for_a_pause_needs_no_more
mutant helper-runs-on-the-fiber safepoint/world.c 'side_stack_call(help_or_sleep, ' 'help_or_sleep('

caught_by_test tests/hosts/asan_fibers_test.sh
mutant other-fake-stacks-not-scanned safepoint/stack.c 'scan_guarded(scan, frame.start, frame.end);' ''
mutant fake-stack-ends-with-its-thread safepoint/fake_stack.c 'load_relaxed(own->holders) > 1' false
mutant fake-stack-never-destroyed runtime/threads/fibers.c 'fake_loans_end(&fiber->loans);' ''
mutant fake-frame-is-no-root runtime/checked/roots.c 'is_in_own_fake_frame(self, address) ||' ''
