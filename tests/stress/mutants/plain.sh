# shellcheck shell=bash
# Sourced by mutants.sh: the steps of INV-UPDATE and INV-WRITTEN-PAGES, and what else plain memory relies on.

caught_by_test tests/stress/update_test
mutant remark-skips-roots collectors/parts/mark.c '&all.roots, marker->parts, ROOTS_AMBIGUOUS' '&all.roots, marker->parts, 0'
mutant remark-skips-young-objects collectors/parts/mark.c 'grey_young_region(&self, parts->young->regions[next]);' ';'
mutant remark-skips-written-pages collectors/parts/preclean.c 'begin_round(self, ROUND_LISTS, LONG_WINDOW);' ''
mutant round-forgets-written-pages collectors/parts/preclean.c 'takes_all ? ignore_pages' 'takes_all || protects ? ignore_pages'
mutant clean-globals-never-scanned collectors/parts/preclean.c 'self->rounds == protects &&' 'false &&'
mutant lost-tracking-lists-nothing support/written_pages.c 'visit(context, start, end);' ';'
mutant child-reads-parents-pages collectors/phases/plain_mode.c $'if (wants_tracking(gc))\n        track(gc);\n}' $'(void)gc;\n}'
mutant pin-not-shaded runtime/objects/handles.c 'barrier_shade(&gc->barrier, self, after);' ';'
mutant promotion-greys-nothing collectors/phases/young_pause.c '(updates && !order.promotes_everything)' false
mutant whole-promotion-greys-nothing collectors/phases/young_pause.c 'mark_grey_roots_and_young(&gc->marker, false);' ';'
mutant split-store-not-greyed collectors/parts/scavenge.c '= order->greys ?' '= order->starts_marking ?'
mutant new-plain-region-not-marked heap/heap.c 'has_blocks && heap->marking' false
mutant end-of-typed-object-taken-for-plain safepoint/stack.c ' || follows_typed' ' || (follows_typed && false)'
mutant freed-large-object-traced collectors/parts/tracer.c '!kind_has(kind, IS_TENURED) || !heap_in_snapshot(heap, item)' false
mutant new-value-not-shaded barriers/write_barrier.h 'barrier_shade(barrier, self, after);' ''

caught_by plain
mutant young-pause-skips-plain-memory collectors/parts/scavenge.c 'set.count != 0,' 'false,'
mutant caches-outlive-marking collectors/parts/mark.c 'plain_drop_caches(thread->plain);' ';'

caught_by plain ordinary -XX:+UseParallelGC
mutant compaction-skips-plain-memory collectors/parts/compact.c 'all->parts, ROOTS_PLAIN' 'all->parts, 0'

caught_by_test tests/runtime/adoption_test
mutant stop-adopts-nobody runtime/core/adoption.c 'gc->world.threads.adopt = adopt_in_stop;' '(void)adopt_in_stop;'

caught_by_test tests/runtime/guard_pages_test
mutant protected-page-is-skipped support/foreign_memory.c 'return *memory >= 0 &&' 'return false &&'
