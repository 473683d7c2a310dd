# shellcheck shell=bash
# Nesting, argument conversions, and calls during a shutdown.

caught_by_test tests/runtime/nesting_test-gcc a_bracket_leaves_its_caller_attached_and_one_more_detach_does_not
mutant detach-does-not-nest runtime/core/attach.c 'self && !nesting_close(self, false)' self
caught_by_test tests/runtime/nesting_test-gcc a_later_init_is_matched_by_a_detach_or_by_its_shutdown
mutant init-does-not-nest runtime/lifecycle.c 'nesting_open(self, NULL, true);' '(void)self;'
mutant shutdown-closes-any-bracket runtime/lifecycle.c 'nesting_close(mutator_current(), true)' 'nesting_close(mutator_current(), false)'
caught_by_test tests/runtime/nesting_test-gcc a_name_lasts_until_its_detach
mutant callback-keeps-the-name runtime/core/nesting.c 'pop_name(self);' '(void)pop_name;'
caught_by_test tests/runtime/nesting_test-gcc a_bracket_in_a_blocking_call_comes_in_and_goes_back
mutant bracket-does-not-resume-blocking runtime/core/nesting.c 'record && !count->brackets' false
caught_by_test tests/runtime/nesting_test-gcc exit_listeners_cleaners_and_the_last_shutdown_detach_at_any_depth
mutant last-shutdown-closes-one-bracket runtime/lifecycle.c 'runtime_detach();' 'lull_thread_detach();'
mutant exit-closes-one-bracket runtime/core/attach.c $'runtime_detach();\n}\n\nbool' $'lull_thread_detach();\n}\n\nbool'

caught_by_test tests/runtime/conversions_test-gcc
mutant gate-drops-stack-arguments runtime/core/call_gate.c 'call->stack[i] = stack[i];' 'call->stack[i] = 0;'
mutant gate-drops-a-floating-result runtime/core/call_gate.c 'return returns_floating ?' 'return false && returns_floating ?'
mutant gate-reads-past-the-stack runtime/core/call_gate.c 'end - (uintptr_t)stack' 'end'

caught_by_test tests/runtime/visitors_test-gcc a_call_works_or_fails_during_a_shutdown
mutant shutdown-ignores-visitors runtime/lifecycle.c 'head_count_drain(&visitors);' ''
mutant shutdown-ignores-guests runtime/lifecycle.c 'head_count_drain(&guests);' ''
caught_by_test tests/runtime/visitors_test-gcc the_child_of_a_fork_awaits_no_visitor
mutant child-awaits-visitors runtime/fork.c 'head_count_forget(&visitors);' ''
caught_by_test tests/runtime/visitors_test-gcc a_removal_that_loses_to_the_shutdown_still_awaits_the_callback
mutant failed-removal-returns-early runtime/diagnostics/listener.c 'if (!own_listener)' 'if (false)'
caught_by_test tests/runtime/visitors_test-gcc a_shutdown_awaits_a_listener_that_another_thread_is_removing
mutant shutdown-ignores-leaving-listeners runtime/diagnostics/listener.c $'end(taken);\n    head_count_drain(&leaving);' 'end(taken);'

caught_by_test tests/runtime/packed_test-gcc
mutant packed-tail-accepted heap/types.c 'type->tail_offset % WORD' false

caught_by_test tests/examples/manual_test.sh
mutant guide-cuts-a-link-with-null docs/guide.md 'LULL_SET(head, next, head);' 'LULL_SET(head, next, NULL);'
