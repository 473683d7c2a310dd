# shellcheck shell=bash
# Edges that end without a store, duplicates in the log, pins and alignment.

caught_by_test tests/collectors/snapshot_test-gcc
mutant removed-mapping-not-logged runtime/weak.c 'if (entry) /*' 'if (entry && value) /*'
mutant dead-key-not-logged collectors/parts/weak.c 'work_push(grey, slot_load(&entry->value));' ';'
mutant verifier-ignores-stacks collectors/pause.c 'verify_snapshot_check(&gc->verified, &gc->parts);' ';'

caught_by_test tests/collectors/duplicates_test-gcc
mutant slot-to-pinned-object-logged-again barriers/remembered.c 'count += !(reference & 1);' 'count++;'
mutant holder-covered-for-each-word collectors/parts/roots.c 'header & HEADER_STAYS ||' ''

caught_by_test tests/collectors/pinning_test-gcc
mutant stack-pins-not-counted collectors/parts/scavenge.c 'heap_count_ambiguous_pin(heap, object);' ';'
mutant no-overflow-region collectors/allocation.c '!object && may_overflow' false
mutant last-resort-needs-counted-pins collectors/full_pause.c 'is_desperate = order.tightly' 'is_desperate = false'

caught_by_test tests/runtime/objects_test-gcc bytes_are_aligned_as_mallocs_are_wherever_they_move
mutant bytes-not-aligned include/lull.h 'bytes < 16' true
