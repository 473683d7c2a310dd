# shellcheck shell=bash
# Sourced by mutants.sh. `mutant NAME FILE OLD NEW` replaces a text that the file has exactly once.

caught_by graph
mutant no-snapshot-log barriers/write_barrier.h 'satb_buffer, heap, before' 'satb_buffer, heap, 0'
mutant slot-not-remembered barriers/write_barrier.h 'heap_has(heap, after, IS_REMEMBERED)' 'heap_kind_of(heap, after) == REGION_CANDIDATE'
mutant slot-into-candidate-not-remembered barriers/write_barrier.h 'after, IS_REMEMBERED' 'after, IS_YOUNG'
mutant buffer-not-flushed-at-remark collectors/phases/cycle.c 'barrier_flush(&gc->barrier, thread);' ';'
mutant promotion-born-unmarked heap/heap.h 'if (heap->marking)' 'if (false)'
mutant stacks-not-greyed collectors/parts/scavenge.c 'work_push(&roots->grey, object);' ''

caught_by graph forced -XX:PretenureSizeThreshold=64
mutant promotion-races-with-marker heap/heap.h 'heap_in_snapshot(heap, object)' false

caught_by graph forced
mutant signal-splits-barrier runtime/objects/store.c $'no_safepoint_begin(self);\n    return self;' 'CONTEXT_ENTER(NO_SAFEPOINT); return self;'

caught_by forest
mutant rebuild-skips-small-objects collectors/parts/candidates.c 'rebuild_from_small(heap, start, end);' ';'
mutant slot-not-updated-by-compaction collectors/parts/compact.c 'adjust_later(&self, NULL);' ';'

caught_by forest forced
mutant two-workers-copy-one-object collectors/parts/claims.c 'claim != CLAIM_SHARED' true
mutant owner-of-region-not-awaited collectors/parts/claims.c 'await_batch_end(workers, owner);' ''

caught_by threads forced
mutant two-threads-cut-one-buffer heap/young.c 'atomic_compare_exchange_weak_explicit(&eden->span, &word, shorter,' \
    '(store_relaxed(eden->span, shorter),'

caught_by lock-free
mutant cas-without-barrier runtime/objects/store.c 'end_store(self, slot, expected, desired);' 'no_safepoint_end(self);'

caught_by cache
mutant holes-offered-before-sweep collectors/parts/mark.c 'holes_reset(&parts->promoters[i]);' ';'

caught_by sizes
mutant dead-slots-stay-remembered collectors/parts/mark.c 'remembered_drop_dead(&parts->barrier->log, heap);' ''
mutant large-object-not-cleared runtime/objects/allocate.c 'safe_call(wanted->thread, clear_large, wanted);' ''

caught_by sizes forced '-Xms1m -XX:G1PeriodicGCInterval=1'
mutant holes-released-while-in-use heap/release.c '!holes_withdraw(heap, index)' false

caught_by threads
mutant registers-not-scanned safepoint/safe.c '__builtin_unwind_init();' ''
mutant signal-splits-allocation safepoint/mutator.c 'settle_cursor(thread);' ';'
mutant split-store-not-covered barriers/split_store.c 'load_relaxed(threads->interrupted_count)' 0
mutant buffer-not-flushed-at-detach runtime/core/attach.c 'barrier_flush(&gc->barrier, thread);' ''
mutant blocking-call-ends-in-a-pause safepoint/safe.c 'atomic_load(&self->world->stops)' 0
mutant sleeper-not-woken safepoint/world.c 'os_wake(&world->stops, INT_MAX);' 'os_wake(&world->stops, 1);'

caught_by roots
mutant pin-ignored collectors/parts/scavenge.c 'ROOTS_YOUNG_PINS |' ''
mutant pin-ignored-by-compaction collectors/parts/compact.c ROOTS_PINS 0
mutant rejuvenated-objects-not-remembered collectors/parts/rejuvenate.c 'remember_fields(&self, index);' ';'
mutant pointer-past-the-end-ignored safepoint/stack.c 'visit_containing(scan, word - 1);' ';'

caught_by exhaustion
mutant hash-lost-in-compaction collectors/parts/compact.c 'header |= HEADER_HASH_STORED;' ''
caught_by backlog
mutant no-roots-after-whole-promotion collectors/phases/young_pause.c 'mark_grey_roots_and_young(&gc->marker, true);' ''

caught_by weak
mutant weak-read-not-logged runtime/references/entries.c 'slot, reference, 0);' 'slot, 0, 0);'
mutant weak-read-while-clearing runtime/references/entries.c 'UNLIKELY(clearing)' 'false && clearing'
mutant weak-slot-not-forwarded collectors/parts/weak.c 'slot_store(slot, reference);' ''
mutant ephemeron-chain-cut collectors/parts/ephemerons.c 'store_relaxed(self->first_woken, *bucket);' ''
mutant cleaner-runs-twice runtime/references/cleaners.c 'next.clean(next.native);'$'\n    return' 'next.clean(next.native), next.clean(next.native); return'

caught_by buffers
mutant pointer-into-buffer-ignored safepoint/stack.c 'UNLIKELY(direct_table_may_hold(scan->direct, word))' false
mutant pointer-past-buffer-ignored safepoint/stack.c '(!block || word == block->start)' false
mutant dead-buffer-not-freed runtime/references/entries.c 'kind == WEAK_BUFFER' false

caught_by fork
mutant child-loses-other-threads-logs runtime/fork.c 'fiber_abandon(thread);' 'thread->remembered = NULL;'
mutant fork-splits-a-slice runtime/fork.c 'gate_close(&gc->gate);' ''

caught_by fork forced
mutant fork-splits-a-store runtime/fork.c 'world_begin_rendezvous(&gc->world);' 'add_relaxed(gc->world.stops, 1);'

caught_by fibers
mutant parked-fibers-not-scanned collectors/parts/roots.c 'scan_stack(scan, &fiber->stack, fiber->high);' ';'
mutant settled-fiber-not-pinned collectors/parts/settling.c 'slot_store(&pin->object, object);' ''
mutant stack-under-a-fiber-not-scanned safepoint/stack.c 'if (thread->fiber)' 'if (false)'
mutant store-does-not-wake-a-fiber runtime/threads/fibers.c 'begin_with_fiber_awake(self, fiber);' 'no_safepoint_begin(self);'
