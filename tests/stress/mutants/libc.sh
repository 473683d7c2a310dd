# shellcheck shell=bash
# Sourced by mutants.sh: ways in which libc could hide a pointer again.

caught_by_test tests/hosts/stepped_libc_test vector_calls_keep_their_operands
mutant rounded-pointer-ignored safepoint/stack.c 'REACH = 256' 'REACH = 0'
mutant sum-of-registers-ignored safepoint/stack.c 'registers[first] + registers[second]' 0

caught_by_test tests/runtime/registers_test-gcc a_register_or_a_sum_within_256_bytes_keeps_an_object
mutant reach-too-short safepoint/stack.c 'REACH = 256' 'REACH = 240'
mutant old-neighbour-ignored safepoint/stack.c 'kind_has(kind, HAS_BITMAP)' false
mutant large-neighbour-ignored safepoint/stack.c 'kind == REGION_LARGE' false
mutant neighbouring-buffer-ignored safepoint/stack.c 'block->start < whole.high' false

caught_by_test tests/hosts/stepped_libc_test sorting_keeps_the_pointers_of_a_local_array
mutant sort-merges-out-of-sight runtime/libc/sort.c 'if (may_hold_roots(array))' 'if (false)'

caught_by_test tests/runtime/libc_calls_test-gcc
mutant sort-overlooks-buffers runtime/libc/exports.h ' || direct_table_may_hold(&gc->direct, value)' ''
mutant strtok-text-not-a-root runtime/libc/strtok.c 'lull_roots_add(&position, sizeof position);' ''
mutant strtok-text-never-dies runtime/libc/strtok.c 'position = "";' ';'

caught_by_test tests/hosts/sorting_test.sh
mutant qsort-not-exported runtime/libc/sort.c 'EXPORT_AS_LIBC(qsort);' ''
mutant qsort-not-renamed include/lull/libc.h '#pragma redefine_extname qsort lull_qsort_' ''
mutant qsort-not-renamed-in-cxx include/lull/libc.h '__typeof__(qsort) qsort;' ''
mutant sort-needs-memory runtime/libc/sort.c '!sort_by_address(array, with_context)' 'sort_by_address(array, with_context) && false'

caught_by_test tests/runtime/stepped_paths_test-gcc
mutant step-splits-allocation safepoint/mutator.c 'settle_cursor(thread);' ';'
