/* Marking by incremental update: INV-UPDATE of collectors/parts/mark.h and INV-WRITTEN-PAGES of preclean.h beside it,
 * and INV-STICKY of minor.h.
 *
 * It stands for mark_word, mark_typed and mark_other_item in collectors/parts/tracer.c, preclean_some and queue_pages
 * in preclean.c, remark_job in mark.c, finish_marking in collectors/phases/cycle.c, run_scavenge in young_pause.c,
 * minor_walk_some in minor.c, barrier_shade in barriers/write_barrier.h, and written_pages_list in support/written_pages.c.
 *
 * Marking starts with three holders that are always reachable: two plain objects, each on its own page, and an old
 * typed one. There is a young holder and a root too. One pointer, the only one to its object, starts in any of these or
 * is allocated later. A mutator moves it MOVES times, through a register. A marker and the rounds over written pages run
 * beside each other. A young pause may promote the young holder, tracking may be lost, and a remark may give up.
 * It checks that the object is marked when marking ends. The old holder stands for handles and weak entries too, and a
 * plain one for a large global. The snapshot barrier is left out: it only marks more.
 *
 * Minor markings follow, in which only the plain objects still have their marks. In between the mutator goes
 * on without a barrier, pages may be unprotected, and the young holder may be promoted. A marked object stays so,
 * and the search ends there.
 *
 * Broken variants:
 *   NO_SHADE       a store into an old typed object does not grey the new value
 *   NO_FLUSH       remark leaves the thread's unfinished buffer
 *   NO_ROOTS       remark does not scan the roots again
 *   NO_YOUNG       nor the young objects
 *   NO_LISTING     nor the pages that are written since the last round
 *   NO_PROMOTION   a young pause does not grey what a promoted object names
 *   NO_STACKS      nor what the registers do, although it has split a store
 *   LATE_MARK      a marker's mark becomes visible only after it has read the object
 *   EARLY_MARKS    a round reads the marks before it protects the page
 *   LATE_PROTECT   a round protects a page after it has been rescanned
 *   TRUST_LOSS     no page counts as written once tracking is lost
 *   OLD_ROOTS      a remark that follows one that gave up does not scan the roots again
 *   NO_WALK        a minor marking does not trace from the old typed objects
 *   TYPED_STICKS   they keep their marks too
 *   EARLY_PROTECT  pages are protected between the markings */

#define OLD 2 /* 0 and 1 are the plain holders */
#define YOUNG 3
#define ROOT 4
#define REGISTER 5
#define OBJECT 6
#define UNBORN 7
#define BIT(number) (1 << (number))

byte place;                              /* of the pointer */
byte marks, grey = BIT(0) | BIT(1) | BIT(OLD);
byte written, queued_pages;              /* a bit for each plain holder */
bool shaded;                             /* in the mutator's buffer */
bool marking = true, tracking = true, promoted, has_remarked;
byte gate;                               /* slices that are inside */

#define IS_BETWEEN (!marking && !(marks & BIT(OBJECT)))
#define SCAN(holder) grey = grey | (place == (holder) -> BIT(OBJECT) : 0)
#ifdef TRUST_LOSS
#define IS_WRITTEN(page) (tracking && written & BIT(page))
#else
#define IS_WRITTEN(page) (!tracking || written & BIT(page))
#endif

inline touch(holder)
{
    written = written | (tracking && holder < OLD -> BIT(holder) : 0)
}

/* A pause is one atomic step, and can fall between any two of these. */
proctype mutator()
{
    byte moves, target;
    bool takes_barrier;
end:
    do
    :: atomic {
            moves < MOVES && (marking || IS_BETWEEN) ->
            moves++;
            touch(place); /* the old copy is overwritten */
            place = REGISTER
        }
        atomic {
            if
            :: target = 0
            :: target = 1
            :: target = OLD
            :: target = YOUNG
            :: target = ROOT
            fi;
            takes_barrier = target == OLD || (target == YOUNG && promoted)
        }
        atomic {
            place = target;
            touch(target);
#ifndef NO_SHADE
            shaded = shaded || (takes_barrier && marking);
#endif
            target = 0;
            takes_barrier = false
        }
    :: atomic { shaded -> grey = grey | BIT(OBJECT); shaded = false } /* full */
    od
}

inline take_one(from)
{
    if
    :: from & BIT(0) -> item = 0
    :: from & BIT(1) -> item = 1
    :: from & BIT(OLD) -> item = OLD
    :: from & BIT(YOUNG) -> item = YOUNG
    :: from & BIT(OBJECT) -> item = OBJECT
    fi;
    from = from & ~BIT(item)
}

proctype marker()
{
    byte item;
end:
    do
    :: atomic { marking && grey -> gate++; take_one(grey) }
        if
        :: marks & BIT(item)
        :: else ->
#ifdef LATE_MARK
            SCAN(item);
            marks = marks | BIT(item)
#else
            marks = marks | BIT(item);
            SCAN(item)
#endif
        fi;
        atomic { gate--; item = 0 }
    :: atomic { marking && queued_pages -> gate++; take_one(queued_pages) }
        SCAN(item);
#ifdef LATE_PROTECT
        written = written & ~BIT(item);
#endif
        atomic { gate--; item = 0 }
    od
}

/* The kernel lists and protects a page in one step. */
proctype rounds()
{
    byte page;
    bool has_marks;
end:
    do
    :: atomic {
            marking -> gate++;
            select(page : 0 .. 1);
#ifdef EARLY_MARKS
            has_marks = (marks & BIT(page)) != 0
#endif
        }
        if
        :: atomic {
                IS_WRITTEN(page) ->
#ifdef LATE_PROTECT
                skip
#else
                written = written & ~BIT(page)
#endif
            }
#ifndef EARLY_MARKS
            has_marks = (marks & BIT(page)) != 0;
#endif
            queued_pages = queued_pages | (has_marks -> BIT(page) : 0)
        :: !IS_WRITTEN(page)
        fi;
        atomic { gate--; page = 0; has_marks = false }
    od
}

inline pause_young()
{
    promoted = true; /* and so marked, and never scanned */
#ifndef NO_PROMOTION
    SCAN(YOUNG);
#endif
#ifndef NO_STACKS
    SCAN(REGISTER)
#endif
}

inline pause_remark()
{
#ifndef NO_FLUSH
    grey = grey | (shaded -> BIT(OBJECT) : 0);
    shaded = false;
#endif
#ifndef NO_ROOTS
    if
#ifdef OLD_ROOTS
    :: has_remarked
    :: else ->
#else
    :: true ->
#endif
        SCAN(ROOT);
        SCAN(REGISTER)
    fi;
#endif
#ifndef NO_YOUNG
    if
    :: !promoted -> SCAN(YOUNG)
    :: else
    fi;
#endif
    if
#ifdef OLD_ROOTS
    :: has_remarked = true
#endif
    :: true /* it gives up */
    :: true ->
#ifndef NO_LISTING
        if
        :: place < OLD && IS_WRITTEN(place) && marks & BIT(place) -> grey = grey | BIT(OBJECT)
        :: else
        fi;
#endif
        assert((marks | grey) & BIT(OBJECT) || place == UNBORN);
        marks = marks | grey;
        grey = 0;
        marking = false
    fi
}

inline pause_minor_start()
{
#ifndef TYPED_STICKS
    marks = marks & ~(BIT(OLD) | BIT(YOUNG));
#endif
#ifndef NO_WALK
    grey = BIT(OLD) | (promoted -> BIT(YOUNG) : 0);
#endif
    if
    :: !promoted -> SCAN(YOUNG)
    :: else
    fi;
    SCAN(ROOT);
    SCAN(REGISTER);
    has_remarked = false;
    marking = true
}

proctype leader()
{
end:
    do
    :: atomic { marking && !promoted -> pause_young() } /* markers run through it */
    :: atomic { marking && !gate && !grey && !queued_pages -> pause_remark() }
    :: atomic { marking && tracking -> tracking = false; written = 0 }
    :: atomic { IS_BETWEEN -> promoted = true }
    :: atomic { IS_BETWEEN -> touch(0) } /* unprotected */
#ifdef EARLY_PROTECT
    :: atomic { IS_BETWEEN -> written = 0 }
#endif
    :: atomic { IS_BETWEEN -> pause_minor_start() }
    od
}

init
{
    atomic {
        if
        :: select(place : 0 .. ROOT)
        :: place = UNBORN /* a small plain object is born unmarked */
        fi;
        select(written : 0 .. 3); /* an interrupted cycle leaves pages protected */
        SCAN(ROOT);
        SCAN(YOUNG);
        run mutator();
        run marker();
        run rounds();
        run leader()
    }
}
