/* What the collector keeps for an embedder (include/lull-private/embedder.h). The embedder's lock is the world's, and
 * guards every plain field. */
#pragma once

#include "collectors/parts/parts.h"
#include "heap/described.h"
#include "support/address_table.h"
#include "support/word_list.h"

/* The work on the tables that the program's threads do in slices, with the lock. The first comes before a remark, and
 * the others follow each other between the last remark and the sweep. */
typedef enum chore {
    CHORE_NONE,
    CHORE_SIFT_LINKS,
    CHORE_ORDER_FINALIZERS,
    CHORE_CHOOSE_FINALIZERS,
    CHORE_REVIVE_REFERENTS,
    CHORE_QUEUE_FINALIZERS,
    CHORE_PRUNE_SHORT_LINKS,
    CHORE_PRUNE_LONG_LINKS,
} chore;

/* Eight for each power of two from the largest small object to the largest heap. */
enum { FREED_CLASSES = PLAIN_CLASSES + 8 * 28 };
enum { RECENT_WORDS = 64 };

typedef struct embedder {
    const parts *parts;
    lull_embedder calls;
    bool is_collecting;
    _Atomic bool awaits_program; /* the cycle cannot get on without one of its threads */
    _Atomic size_t heap_limit;   /* 0 if there is none */
    _Atomic chore chore;
    size_t cursor; /* the chore's */

    word_list ranges, exclusions;               /* pairs of start and end */
    word_list pushed;                           /* in this stop */
    bool skips_marked;                          /* when words are pushed */
    uintptr_t recent[RECENT_WORDS], last_start; /* of the words and ranges that were pushed */
    size_t ranges_pushed;
    address_table kept; /* from an object to its handle */
    _Atomic size_t kept_count;

    extent traced; /* the marked objects whose layouts have a `trace`; some twice */
    _Atomic size_t traced_count;
    uint64_t tracing_time; /* that the last remark began with; 0 before this marking's first */

    address_table finalizers;
    word_list dying, grey, queue;
    size_t revived_bytes; /* since marking last ended */

    address_table links[LULL_LINK_KINDS]; /* from a link to its target */
    word_list suspects;                   /* pairs of the same */
    bool has_sifted, has_suspects;

    uintptr_t freed[PLAIN_KINDS][FREED_CLASSES]; /* lists through the objects' first words */
} embedder;

/* Between the end of marking and the sweep: whether the word points into a plain object that the sweep would free. */
HOT bool embedder_finds_dead(const heap *heap, uintptr_t word)
{
    return heap_is_plain(heap, word) && !heap_has_bit(heap, word, false);
}
