# shellcheck shell=bash
# Dormant threads (INV-DORMANT), young large objects (INV-YOUNG-LARGE) and what is split by processor.

caught_by_test tests/collectors/idle_threads_test-gcc
mutant dormant-stack-not-scanned collectors/parts/roots.c 'scan_threads(&visitor->scan, &parts->threads->dormant.lists[item]);' ''
mutant woken-thread-stays-dormant safepoint/safe.c 'UNLIKELY(load_relaxed(self->state) & MUTATOR_DORMANT)' false

caught_by_test tests/collectors/young_large_test-gcc
mutant slot-of-young-large-forgotten heap/young_large.c 'slot && slot_load(slot) == entry->object' false
mutant fifth-slot-forgotten heap/young_large.c 'store_relaxed(entry->has_many_slots, true);' ';'
mutant store-of-young-large-not-logged barriers/write_barrier.h ' || young_large_entry_of(heap, after)' ''
mutant large-freed-under-a-clearer collectors/phases/young_pause.c ' || weak_table_is_clearing(&gc->weak)' ''

caught_by_test tests/collectors/shards_test-gcc
mutant span-is-not-reserved heap/large.c 'set_page_bits(heap, first, end - first, true);' ''
mutant freed-handles-stay-on-their-processor support/index_pool.c 'step <= SHARDS' 'step <= 0'
