# shellcheck shell=bash
# Sourced by mutants.sh: the steps of INV-STICKY, who gets a major cycle, and large plain objects that are born unmarked.

caught_by_test tests/stress/update_test
mutant minor-skips-small-typed-objects collectors/parts/minor.c 'grey_small(heap, start, end, work);' 'grey_small(heap, end, end, work);'
mutant minor-skips-large-typed-objects collectors/parts/minor.c '!header_is_plain(header_of(object))' false
mutant minor-walk-enters-promoted-object collectors/parts/minor.c '!bitmap_test(heap->live, object - WORD)' true
mutant minor-forgets-earlier-writes collectors/parts/preclean.c 'takes_all ? ignore_pages' 'takes_all || (protects && self->rounds == 1) ? ignore_pages'
mutant small-marks-never-stick heap/plain.c 'heap->plain.marks_stick ? kept' 'false ? kept'
mutant large-marks-never-stick heap/large.c 'heap->plain.marks_stick ? STICKY_EPOCH' 'false ? STICKY_EPOCH'
mutant large-marks-always-stick heap/plain.c 'large_clear_sticky_marks(heap, index);' ';'
mutant major-keeps-marks collectors/parts/sweep.c 'plain_clear_marks(heap, index);' ';'
mutant full-pause-is-minor collectors/parts/compact.c 'heap->plain.marks_stick = false;' ''
mutant request-gets-minor collectors/phases/cycle.c 'is_routine && !gc->cycle.needs_major' '(is_routine || true)'
mutant minor-serves-start-request collectors/control/requests.c 'else if (gc->cycle.is_minor)' 'else if (false)'
mutant minor-serves-allocation collectors/control/allocation_failure.c '&& gc->cycle.is_minor' '&& false'
mutant verifier-forgets-misses collectors/parts/mark.c 'marker->misses && !heap->plain.marks_stick' 'marker->misses'
mutant verifier-trusts-birth-mark collectors/parts/tracer.c 'note_miss(self, address);' ';'
mutant large-plain-born-marked heap/plain.c '->marked, heap->mark_epoch - 1' '->marked, heap->mark_epoch'
mutant new-large-region-not-marked heap/plain.c 'store_relaxed(heap->old_since[index], heap->mark_epoch - 1);' ';'

caught_by plain-large
mutant minor-forgets-moved-pointers collectors/parts/preclean.c 'takes_all ? ignore_pages' 'takes_all || (protects && self->rounds == 1) ? ignore_pages'

caught_by_test tests/bdw/bdw_test.sh
mutant minor-skips-small-procedures collectors/parts/minor.c 'if (heap_is_marked(heap, object))' 'if (false)'
mutant minor-skips-large-procedures collectors/parts/minor.c 'load_relaxed(prefix_of(object)->is_described)' false
mutant freed-object-traced runtime/embedder/objects.c 'atomic_store(described_layout_word(start, bytes), &freed_layout);' 'memset(object.start, 0, object.bytes);'
mutant freed-object-keeps-its-words bdw/allocate.c 'memset(object.start, 0, object.bytes);' ''
