/* Marking by incremental update, a step at a time: sole pointers go into every kind of place after marking has been
 * there, with the kernel's tracking of written pages, without it, and while it is lost. */
#include "collectors/control/allocation_failure.h"
#include "collectors/control/concurrent.h"
#include "collectors/control/requests.h"
#include "collectors/phases/cycle.h"
#include "collectors/phases/young_pause.h"
#include "heap/large.h"
#include "heap/plain.h"
#include "runtime/core/instance.h"
#include "tests/harness/stepping.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { IN_GLOBAL, IN_SMALL, IN_LARGE, IN_OLD, IN_YOUNG, IN_HANDLE, IN_PIN, IN_MAP, IN_LOCAL, ON_STACK, PLACES };
/* When a batch of pointers is stored. */
enum { BEFORE_CYCLE, BEFORE_ROUNDS, AFTER_ROUNDS, AFTER_EVENT, MOMENTS };
enum { PLAIN_TARGET, TYPED_TARGET, TARGETS, BATCHES = MOMENTS * TARGETS, APART = 4096, NOBODY = 65534 };

#define WARNING "does not track written pages"

/* Each batch has its own pages. */
static void *volatile in_globals[BATCHES][2 * APART];
static __thread void *volatile in_thread_locals[BATCHES];
static void *volatile *volatile in_small[BATCHES], *volatile *volatile in_large, *volatile *on_stack;
static void *volatile ballast;
static lull_handle *in_old, *in_young[BATCHES], *in_handles[BATCHES], *in_pins[BATCHES], *in_map;
static uintptr_t hidden[BATCHES][PLACES]; /* inverted, so that no scan finds them */

static void *revealed(int batch, int place)
{
    return (void *)~hidden[batch][place];
}

static __attribute__((noinline)) void hide_new(int moment, int target)
{
    for (int place = 0; place < PLACES; place++) {
        /* The first unscanned object takes its region while marking runs. */
        void *object = target == TYPED_TARGET   ? (void *)LULL_NEW_FIXED(cell)
                       : moment == BEFORE_CYCLE ? lull_malloc(600)
                                                : lull_malloc_bytes(600);
        hidden[moment * TARGETS + target][place] = ~(uintptr_t)object;
    }
}

static __attribute__((noinline)) void store_batch(int batch)
{
    in_globals[batch][APART] = revealed(batch, IN_GLOBAL);
    *in_small[batch] = revealed(batch, IN_SMALL);
    in_large[(size_t)batch * APART] = revealed(batch, IN_LARGE);
    lull_array_set(lull_handle_get(in_old), (size_t)batch, revealed(batch, IN_OLD));
    in_young[batch] = lull_handle_new(lull_array_new(1));
    lull_array_set(lull_handle_get(in_young[batch]), 0, revealed(batch, IN_YOUNG));
    in_handles[batch] = lull_handle_new(revealed(batch, IN_HANDLE));
    in_pins[batch] = lull_pin(revealed(batch, IN_PIN));
    ck_assert_int_eq(lull_weak_map_set(lull_handle_get(in_map), (void *)in_small[batch], revealed(batch, IN_MAP)), 0);
    in_thread_locals[batch] = revealed(batch, IN_LOCAL);
    on_stack[batch] = revealed(batch, ON_STACK);
}

static void store_at(int moment)
{
    hide_new(moment, PLAIN_TARGET);
    for (int target = 0; target < TARGETS; target++)
        store_batch(moment * TARGETS + target);
    scrub_stack();
}

static void *collect_young(void *starts_cycle)
{
    collector *gc = runtime_collector();
    world_lock(&gc->world);
    pause_young(gc, YOUNG_EDEN_FULL, starts_cycle != NULL);
    world_unlock(&gc->world);
    return NULL;
}

/* Marks until there is no work, and does not end the phase. */
static void *mark_all(UNUSED void *unused)
{
    collector *gc = runtime_collector();
    ck_assert(gate_enter(&gc->gate));
    while (cycle_has_work(gc))
        cycle_work_until(gc, PHASE_MARKING, OS_FOREVER);
    gate_leave(&gc->gate);
    return NULL;
}

static void *begin_round(UNUSED void *unused)
{
    collector *gc = runtime_collector();
    world_lock(&gc->world);
    gate_close(&gc->gate);
    bool is_time_for_remark = cycle_prepare_remark(gc);
    gate_open(&gc->gate);
    world_unlock(&gc->world);
    return is_time_for_remark ? NULL : gc;
}

static void *drive(void *gc)
{
    concurrent_drive(gc);
    return NULL;
}

static void begin_cycle(void)
{
    safe_call(mutator_current(), collect_young, runtime_collector());
    ck_assert_int_eq(collector_phase(runtime_collector()), PHASE_MARKING);
    safe_call(mutator_current(), mark_all, NULL);
}

static void finish_cycle(void)
{
    while (phase_is_concurrent(collector_phase(runtime_collector())))
        safe_call(mutator_current(), drive, runtime_collector());
}

static bool is_tracking(void)
{
    return written_pages_are_tracked(&runtime_collector()->marker.precleaner.pages);
}

/* With ballast, marking has rounds and typed objects do not move. Only this thread does the cycle's work. */
static void start(int collector, bool has_ballast, const char *options)
{
    start_heap(collector, "-Xms64m -Xmx64m -Xmn2m -XX:MaxGCPauseMillis=%d -XX:MaxTenuringThreshold=0 %s",
               has_ballast ? 1 : 100, options);
    capture(STDERR_FILENO);
    thread_group_stop(&runtime_collector()->concurrent_threads);
    ballast = lull_malloc(has_ballast ? 3 * MIB : 1);
    in_large = lull_calloc((size_t)BATCHES * APART, sizeof(void *));
    for (int batch = 0; batch < BATCHES; batch++)
        in_small[batch] = lull_malloc(2 * APART - 1);
    in_old = lull_handle_new(lull_array_new(BATCHES));
    in_map = lull_handle_new(lull_weak_map_new());
}

static void expect_all_alive(void)
{
    for (int batch = 0; batch < BATCHES; batch++)
        for (int place = 0; place < PLACES; place++)
            ck_assert_msg(lull_base_of(revealed(batch, place)) == revealed(batch, place),
                          "batch %d has lost the object in place %d", batch, place);
}

static void hand_over(void (*event)(void))
{
    void *volatile locals[BATCHES] = {0};
    on_stack = locals;
    hide_new(BEFORE_CYCLE, TYPED_TARGET);
    store_at(BEFORE_CYCLE);
    begin_cycle();
    lull_collect(); /* a full pause, which leaves the pages protected */
    for (int moment = BEFORE_ROUNDS; moment < MOMENTS; moment++)
        hide_new(moment, TYPED_TARGET);
    scrub_stack();

    begin_cycle();
    store_at(BEFORE_ROUNDS);
    do
        safe_call(mutator_current(), mark_all, NULL);
    while (safe_call(mutator_current(), begin_round, NULL));
    store_at(AFTER_ROUNDS);
    ck_assert_int_eq(collector_phase(runtime_collector()), PHASE_MARKING);
    if (event)
        event();
    store_at(AFTER_EVENT);
    finish_cycle();
    expect_all_alive();
    on_stack = NULL;
}

/* The store has found its holder young, and the pause comes before it writes. */
static __attribute__((noinline)) void split_a_store(void)
{
    int batch = AFTER_ROUNDS * TARGETS;
    lull_handle *holder = lull_handle_new(lull_array_new(1));
    safe_call(mutator_current(), collect_young, NULL);
    *lull_array_slot_(lull_handle_get(holder), 0) = on_stack[batch];
    on_stack[batch] = NULL;
}

/* Counts the warnings after another cycle, which must not repeat one. */
static void expect_warnings(size_t count)
{
    safe_call(mutator_current(), collect_young, runtime_collector());
    finish_cycle();
    ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), WARNING), count);
}

TEST_EACH(a_pointer_may_go_where_marking_has_been, 16)
{
    start(_i & 1 ? CMS : G1, _i & 2, _i & 4 ? "-XX:-UsePageTracking" : "");
    hand_over(_i & 8 ? split_a_store : NULL);
    ck_assert(runtime_collector()->typed_objects_stay == ((_i & 2) != 0));
    expect_warnings(!(_i & 4) && !is_tracking());
}

static void run_cycle(void)
{
    begin_cycle();
    finish_cycle();
}

/* The holders stay marked from the first cycle, and so does a typed object that only a clean page names. */
TEST_EACH(a_minor_cycle_finds_what_was_stored_since_the_last_one, 2)
{
    start(G1, true, "");
    void *volatile locals[BATCHES] = {0};
    on_stack = locals;
    for (int moment = 0; moment < MOMENTS; moment++) {
        if (moment == AFTER_EVENT && _i)
            closefrom(100);
        hide_new(moment, TYPED_TARGET);
        store_at(moment);
        run_cycle();
        if (moment == BEFORE_ROUNDS)
            ck_assert(runtime_collector()->cycle.is_minor == is_tracking());
    }
    expect_all_alive();
    on_stack = NULL;
}

static __attribute__((noinline)) uintptr_t hide_in_global(size_t bytes)
{
    return ~(uintptr_t)(in_globals[0][APART] = lull_malloc(bytes));
}

static __attribute__((noinline)) bool is_allocated(uintptr_t hidden_object)
{
    return lull_base_of((void *)~hidden_object) != NULL;
}

static __attribute__((noinline)) uintptr_t hide_typed_garbage(void)
{
    return ~(uintptr_t)LULL_NEW_FIXED(cell);
}

TEST_EACH(a_minor_cycle_frees_new_objects_and_a_requested_or_full_one_all, 4)
{
    start(G1, true, _i & 1 ? "-XX:+ExplicitGCInvokesConcurrent" : "");
    size_t bytes = _i & 2 ? 40 * KIB : 600;
    uintptr_t old = hide_in_global(bytes);
    run_cycle();
    uintptr_t fresh = hide_in_global(bytes), typed = hide_typed_garbage();
    in_globals[0][APART] = NULL;
    scrub_stack();
    run_cycle();
    ck_assert(!is_allocated(fresh));
    ck_assert(is_allocated(old) == is_tracking() && is_allocated(typed) == is_tracking());
    scrub_stack();
    lull_collect();
    ck_assert(!is_allocated(old) && !is_allocated(typed));
}

static __attribute__((noinline)) uintptr_t hide_in_array_in_global(void)
{
    void *object = lull_malloc(600);
    lull_array_set(in_globals[0][APART], 0, object);
    return ~(uintptr_t)object;
}

static __attribute__((noinline)) void put_array_in_global(size_t length)
{
    in_globals[0][APART] = lull_array_new(length);
}

TEST_EACH(a_minor_cycle_traces_from_a_typed_object_that_only_a_clean_page_names, 2)
{
    start(G1, true, "");
    put_array_in_global(_i ? 10000 : 1);
    run_cycle();
    uintptr_t fresh = hide_in_array_in_global();
    scrub_stack();
    run_cycle();
    ck_assert(is_allocated(fresh) && runtime_collector()->cycle.is_minor == is_tracking());
}

static __attribute__((noinline)) uintptr_t hide_garbage(void)
{
    return ~(uintptr_t)lull_malloc(MIB);
}

TEST_ONCE(the_verifier_lets_a_stale_word_on_a_clean_page_point_at_new_garbage)
{
    start(G1, true, "-XX:+VerifyDuringGC");
    volatile uintptr_t first = hide_garbage();
    scrub_stack();
    lull_collect();
    in_globals[0][APART] = (void *)~first;
    run_cycle();
    ck_assert(hide_garbage() == first);
    scrub_stack();
    run_cycle();
    ck_assert(is_allocated(first) == !is_tracking());
}

/* The marker reads the word between the two steps of the allocation. */
static __attribute__((noinline)) void allocate_under_a_stale_word(heap *heap)
{
    no_safepoint_begin(mutator_current());
    uintptr_t object = large_allocate(heap, 5 * PAGE, 0, LARGE_FIRST_HALF);
    no_safepoint_end(mutator_current());
    ck_assert(heap_in_snapshot(heap, object));
    in_globals[0][APART] = (void *)object;
    do
        safe_call(mutator_current(), mark_all, NULL);
    while (safe_call(mutator_current(), begin_round, NULL));
    no_safepoint_begin(mutator_current());
    plain_add_large(heap, object, false);
    no_safepoint_end(mutator_current());
}

TEST_ONCE(the_verifier_lets_a_stale_word_point_at_a_large_object_that_is_being_allocated)
{
    start(G1, true, "-XX:+VerifyDuringGC");
    begin_cycle();
    allocate_under_a_stale_word(&runtime_collector()->heap);
    scrub_stack();
    finish_cycle();
    ck_assert((lull_base_of(in_globals[0][APART]) == NULL) == is_tracking());
}

TEST_ONCE(an_allocation_that_meets_a_minor_cycle_waits_for_a_major_one)
{
    start(G1, true, "");
    collector *gc = runtime_collector();
    uintptr_t old = hide_in_global(600);
    allocation waiting = {
        gc, mutator_current(), .bytes = 600, .space = SPACE_PLAIN, .outcome = NO_ROOM, .had_young_pause = true};
    begin_cycle();
    for (int step = 0; is_allocated(old); step++) {
        ck_assert_int_lt(step, 10);
        waiting.epoch_seen = load_relaxed(gc->limits.epoch);
        safe_call(mutator_current(), allocation_make_room, &waiting);
        if (step == 0) { /* another thread is quicker to start the next one */
            finish_cycle();
            in_globals[0][APART] = NULL;
            scrub_stack();
            begin_cycle();
            ck_assert(gc->cycle.is_minor == is_tracking());
        }
        scrub_stack();
    }
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
}

/* With this much to mark, one minor cycle follows another. */
static __attribute__((noinline)) void add_long_list(void)
{
    for (size_t i = 0; i < 200000; i++) {
        void **link = lull_malloc(WORD);
        *link = ballast;
        ballast = link;
    }
}

TEST_EACH(a_request_to_start_a_cycle_is_not_served_by_a_minor_one, 2)
{
    start(G1, true, "");
    add_long_list();
    run_cycle();
    begin_cycle();
    if (_i)
        safe_call(mutator_current(), request_run,
                  &(collection_request){runtime_collector(), YOUNG_DIRECT, REQUEST_START});
    finish_cycle();
    run_cycle();
    ck_assert_uint_eq(lull_stats_get().minor_cycles, !is_tracking() ? 0 : _i ? 1 : 2);
}

#if CAN_STEP
enum { TRAP_FLAG = 0x100, PROMOTED_BYTES = 2 * BITMAP_SPAN };

static volatile uintptr_t promoted, steps_left;

static void promote_at_last_step(UNUSED int number, UNUSED siginfo_t *details, void *context)
{
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = --steps_left ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    if (!steps_left)
        bitmap_add(runtime_collector()->heap.live, promoted, PROMOTED_BYTES, false);
}

/* The object's bits appear between two instructions of the walk. */
TEST_ONCE(the_walk_over_old_objects_may_meet_a_promotion)
{
    start(G1, true, "");
    collector *gc = runtime_collector();
    void *volatile first = LULL_NEW_FIXED(cell);
    uintptr_t region = heap_region_start(&gc->heap, heap_index_of(&gc->heap, (uintptr_t)first));
    begin_cycle();
    struct sigaction action = {.sa_sigaction = promote_at_last_step, .sa_flags = SA_SIGINFO};
    ck_assert_int_eq(sigaction(SIGTRAP, &action, NULL), 0);
    promoted = region + BITMAP_SPAN + WORD;
    for (size_t step = 1, found = 2; found == 2; step++) {
        minor_walk walk = {&gc->parts, region, region + PLAIN_BLOCK};
        chunk_stack unused = {0};
        work_stack work;
        work_open(&work, &gc->pool, &unused);
        steps_left = step;
        __asm__ volatile("int3" ::: "memory");
        minor_walk_some(&walk, &work);
        while (steps_left)
            continue;
        found = 0;
        for (uintptr_t object; (object = work_next(&work)); found++)
            ck_assert(object == promoted || object == (uintptr_t)first);
        work_close(&work);
        bitmap_clear(gc->heap.live, region + BITMAP_SPAN, region + PLAIN_BLOCK);
    }
}
#endif

TEST_EACH(an_object_that_is_born_and_dies_while_marking_runs_is_freed_by_it, 2)
{
    start(G1, true, "");
    size_t bytes = _i ? 2 * MIB : 600;
    begin_cycle();
    uintptr_t dead = hide_in_global(bytes), alive = hide_in_global(bytes);
    scrub_stack();
    finish_cycle();
    ck_assert(!is_allocated(dead) && is_allocated(alive));
}

/* Only this process and its children are affected. */
static void deny_userfaultfd(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    /* An emulator has neither filters nor the call. */
    ck_assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH_OF(rules), rules}) == 0 ||
              (syscall(SYS_userfaultfd, 1) == -1 && errno == ENOSYS));
}

TEST_UNDER(denied_tracking_loses_nothing_and_warns_once, G1, CMS)
{
    deny_userfaultfd();
    start(_i, true, "");
    ck_assert(!is_tracking());
    hand_over(NULL);
    expect_warnings(1);
    expect_text(captured(STDERR_FILENO), WARNING ".*seccomp\\.jq");
}

/* lull's descriptors are high ones, and Check's are low. */
static void close_descriptors(void)
{
    closefrom(100);
}

static void close_only_the_userfaultfd(void)
{
    close(descriptor_number(&runtime_collector()->marker.precleaner.pages.faults));
}

TEST_EACH(closing_the_descriptors_in_mid_cycle_loses_nothing_and_warns_once, 2)
{
    start(G1, true, "");
    bool had_tracking = is_tracking();
    hand_over(_i ? close_only_the_userfaultfd : close_descriptors);
    ck_assert(is_tracking() == had_tracking);
    expect_warnings(1);
    if (had_tracking)
        expect_text(captured(STDERR_FILENO), WARNING ".*closed lull's descriptors");
}

TEST_ONCE(a_process_that_is_not_dumpable_loses_nothing_and_warns_once)
{
    written_pages trial = {0};
    bool had_tracking = written_pages_open(&trial);
    written_pages_close(&trial);
    if (geteuid() == 0) /* root may open the file anyway */
        ck_assert(seteuid(NOBODY) == 0 || errno == EINVAL || errno == EPERM);
    ck_assert_int_eq(prctl(PR_SET_DUMPABLE, 0), 0);
    bool is_refused = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC) < 0;
    start(G1, true, "");
    hand_over(NULL);
    expect_warnings(is_refused || !had_tracking);
    if (is_refused && had_tracking)
        expect_text(captured(STDERR_FILENO), WARNING ".*PR_SET_DUMPABLE");
}

static pid_t child;

/* The parent's pages stay unwritten until the child has ended. */
static void go_on_in_a_child(void)
{
    bool had_tracking = is_tracking();
    int status = 0;
    child = fork();
    ck_assert(child == 0 || (child > 0 && waitpid(child, &status, 0) == child));
    ck_assert_msg(status == 0, "the child failed: %s", captured(STDERR_FILENO));
    ck_assert(is_tracking() == had_tracking);
    store_relaxed(runtime_collector()->lacks_threads, false); /* it needs none */
}

TEST_UNDER(a_child_that_is_forked_in_mid_cycle_tracks_its_own_pages, G1, CMS)
{
    start(_i, true, "");
    hand_over(go_on_in_a_child);
    expect_warnings(!is_tracking());
    if (child == 0)
        _exit(0);
}

/* That is what becomes of a new large object which one young pause queues and the next frees. */
TEST_ONCE(a_queued_address_may_have_become_eden)
{
    start(G1, false, "");
    collector *gc = runtime_collector();
    begin_cycle();
    uintptr_t young = (uintptr_t)cell_new(1, NULL);
    work_stack queue;
    work_open(&queue, &gc->pool, &gc->marker.grey);
    work_push(&queue, young);
    work_close(&queue);
    safe_call(mutator_current(), mark_all, NULL);
    ck_assert(!bitmap_test(gc->heap.marks, young));
}

/* Returns the end of the last typed object before a plain region, which starts with an object. */
static __attribute__((noinline)) uint64_t *fill_up_to_plain_memory(void)
{
    uint64_t *end = (uint64_t *)lull_alloc_bytes(WORD) + 1, *plain = ballast = lull_malloc_bytes(1);
    while (end < plain) {
        size_t words = plain - end == 3 ? 2 : 1;
        end = (uint64_t *)lull_alloc_bytes(words * WORD - 1) + words;
    }
    return end == plain ? end : NULL;
}

TEST_ONCE(a_pointer_just_past_a_typed_object_may_be_the_start_of_a_plain_one)
{
    start_heap(G1, "-Xms64m -Xmx64m -Xmn2m");
    uint64_t *volatile end = fill_up_to_plain_memory();
    ck_assert_ptr_nonnull(end);
    scrub_stack();
    lull_collect();
    ck_assert_ptr_nonnull(lull_base_of(end - 1));
}

static uintptr_t resize_in_place(void *object, UNUSED void *second, size_t bytes)
{
    return (uintptr_t)lull_realloc(object, bytes);
}

/* The end of marking swaps the bits that say which objects are allocated. */
REGISTERED_TEST(marking_may_end_at_any_instruction_of_realloc, 0, 2, true)
{
    start_stepping_heap(G1, "-XX:ParallelGCThreads=1" UNVERIFIED);
    size_t bytes = _i ? 20 * KIB : 7;
    void *object = ballast = lull_malloc_bytes(bytes);
    for (size_t step = 0, pauses = 1; pauses; step++) {
        stepped_call call = {resize_in_place, object, NULL, bytes, COMPACTING, step, false, 0, 0};
        step_through(&call);
        ck_assert_ptr_eq((void *)call.result, object);
        pauses = call.pauses;
    }
}

Suite *test_suite(void)
{
    return registered_suite("incremental update");
}
