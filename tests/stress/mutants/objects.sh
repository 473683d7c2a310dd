# shellcheck shell=bash
# Edges that end without a store, duplicates in the log, pins and alignment.

caught_by_test tests/collectors/snapshot_test-gcc
mutant removed-mapping-not-logged runtime/references/weak.c 'if (entry) /*' 'if (entry && value) /*'
mutant dead-key-not-logged collectors/parts/weak.c 'parts->heap, slot_load(&entry->value))' 'parts->heap, 0)'
mutant verifier-ignores-stacks collectors/phases/pause.c 'verify_snapshot_check(&gc->verified, &gc->parts);' ';'

caught_by_test tests/collectors/duplicates_test-gcc
mutant slot-to-pinned-object-logged-again barriers/remembered_log.c 'count += !(reference & 1);' 'count++;'
mutant holder-covered-for-each-word barriers/split_store.c ') & HEADER_RETAINED)' ') & 0)'

caught_by_test tests/collectors/pinning_test-gcc
mutant stack-pins-not-counted collectors/parts/scavenge.c 'heap_count_ambiguous_pin(heap, object);' ';'
mutant no-overflow-region heap/spaces.c 'object || !may_overflow' true
mutant last-resort-needs-counted-pins collectors/control/allocation_failure.c '>is_last_try = is_last_try' '>is_last_try = false'

caught_by_test tests/runtime/objects_test-gcc bytes_are_aligned_as_mallocs_are_wherever_they_move
mutant bytes-not-aligned include/lull.h 'bytes < 16' true
