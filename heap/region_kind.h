/* The kinds of region, and the properties by which everything else tells them apart. */
#pragma once

#include "support/basics.h"

typedef enum region_kind {
    REGION_FREE,
    REGION_LENT, /* its memory backs a region of the second half */
    REGION_EDEN,
    REGION_SURVIVOR,
    REGION_FROM_YOUNG,     /* in the collection set; what is retained stays young */
    REGION_FROM_PROMOTING, /* in the collection set; what is retained becomes old */
    REGION_FROM_OLD,       /* in the collection set of a mixed pause */
    REGION_CANDIDATE,      /* old, with a remembered set */
    REGION_OLD,
    REGION_FIXED,
    REGION_PERMANENT,
    REGION_LARGE,
    REGION_PLAIN,       /* blocks of lull_malloc's objects */
    REGION_PLAIN_BYTES, /* the same, never scanned */
} region_kind;

typedef enum region_property {
    IS_YOUNG = 1,
    IS_TENURED = 2,      /* marking decides about its objects */
    IS_EVACUATING = 4,   /* in this pause */
    IS_MOVABLE = 8,      /* its objects are small, and a pause may move them */
    IS_PARSABLE = 16,    /* an unbroken row of objects and fillers (INV-PARSABLE) */
    HAS_BITMAP = 32,     /* `live` describes it */
    TAKES_BARRIER = 64,  /* stores into it are recorded */
    IS_REMEMBERED = 128, /* old slots that point into it are recorded */
    HAS_BLOCKS = 256,    /* small plain objects */
    IS_LARGE = 512,
    HOLDS_OBJECTS = IS_MOVABLE | IS_TENURED,
} region_property;

/* Whether the kind has any of the properties. */
HOT bool kind_has(region_kind kind, unsigned properties)
{
    static const uint16_t table[] = {
        [REGION_EDEN] = IS_YOUNG | IS_MOVABLE | IS_PARSABLE | IS_REMEMBERED,
        [REGION_SURVIVOR] = IS_YOUNG | IS_MOVABLE | IS_PARSABLE | IS_REMEMBERED,
        [REGION_FROM_YOUNG] = IS_YOUNG | IS_MOVABLE | IS_PARSABLE | IS_EVACUATING,
        [REGION_FROM_PROMOTING] = IS_MOVABLE | IS_PARSABLE | IS_EVACUATING,
        [REGION_FROM_OLD] = IS_TENURED | IS_MOVABLE | HAS_BITMAP | IS_EVACUATING,
        [REGION_CANDIDATE] = IS_TENURED | IS_MOVABLE | HAS_BITMAP | TAKES_BARRIER | IS_REMEMBERED,
        [REGION_OLD] = IS_TENURED | IS_MOVABLE | HAS_BITMAP | TAKES_BARRIER,
        [REGION_FIXED] = IS_TENURED | HAS_BITMAP | TAKES_BARRIER,
        [REGION_PERMANENT] = IS_TENURED | HAS_BITMAP | TAKES_BARRIER,
        [REGION_LARGE] = IS_TENURED | TAKES_BARRIER | IS_LARGE,
        [REGION_PLAIN] = IS_TENURED | HAS_BLOCKS,
        [REGION_PLAIN_BYTES] = IS_TENURED | HAS_BLOCKS,
    };
    return table[kind] & properties;
}
