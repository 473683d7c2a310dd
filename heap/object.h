/* An object is named by the address of its first own word. Its header is the word before:
 *
 *   bits 0-6 flags | 7-19 size in words | 20-25 hash salt | 26-39 type | 40-43 age | 44-63 reference map
 *
 * The map has a bit for each of the first 20 words, so scanning most objects needs nothing but the object. A size of
 * zero means a large object, whose size is in its prefix. */
#pragma once

#include "lull/inline.h"
#include "support/basics.h"

#define WORD sizeof(uintptr_t)

enum {
    HEADER_FORWARDED = 1,                /* the rest is the copy's address, or zero while it is being made */
    HEADER_FILLER = 2,                   /* not an object; all bits from the size up are its length in words */
    HEADER_RETAINED = 4,                 /* in a pause: it is pinned, or there was no room for a copy */
    HEADER_ALIGNED = LULL_ALIGNED_FLAG_, /* to 16 bytes */
    HEADER_HASHED = 16,                  /* its identity hash has been asked for */
    HEADER_HASH_STORED = 32,             /* it has moved since, and the hash is in one more word at its end */
    HEADER_COMPLEX = 64,                 /* the map is not enough: see the type's layout */
    HEADER_FLAGS = 127,
};

enum {
    SIZE_SHIFT = LULL_SIZE_SHIFT_,
    SIZE_MASK = 0x1FFF,
    SALT_SHIFT = 20,
    SALT_MASK = 0x3F,
    TYPE_SHIFT = LULL_TYPE_SHIFT_,
    TYPE_MASK = 0x3FFF,
    AGE_SHIFT = 40,
    MAX_AGE = 15,
    MAP_SHIFT = 44,
    MAP_WORDS = 20,
};

enum { TYPE_BYTES = 1, TYPE_ARRAY, TYPE_PLAIN, TYPE_PLAIN_BYTES };

/* Only large plain objects have these. */
#define PLAIN_HEADER ((uint64_t)TYPE_PLAIN << TYPE_SHIFT)
#define PLAIN_BYTES_HEADER ((uint64_t)TYPE_PLAIN_BYTES << TYPE_SHIFT)

#define MAX_SMALL_BYTES LULL_SMALL_BYTES_
#define POISON_BYTE 0xDB

/* What stands before a large object, at the start of its first page. */
typedef struct large_prefix {
    size_t bytes; /* the object's own, a multiple of a word */
    uint64_t hash;
    uintptr_t destination;   /* in a compaction */
    _Atomic uint64_t marked; /* the epoch in which it was born or last marked */
    bool fixed;
    _Atomic bool is_described; /* see heap/described.h */
    _Atomic uint16_t young;    /* its place in heap/young_large.h's table; 0 once it is old */
    uint32_t inset;            /* of an aligned plain object: how far into it the program's bytes start */
    uint64_t header;
} large_prefix;

HOT _Atomic uint64_t *header_word(uintptr_t object)
{
    return (_Atomic uint64_t *)(object - WORD);
}

HOT uint64_t header_of(uintptr_t object)
{
    return load_relaxed(*header_word(object));
}

HOT void header_set(uintptr_t object, uint64_t header)
{
    store_relaxed(*header_word(object), header);
}

/* As allocated, with the header. */
HOT size_t header_words(uint64_t header)
{
    return header >> SIZE_SHIFT & SIZE_MASK;
}

/* The bytes that a small object occupies now. */
HOT size_t header_bytes(uint64_t header)
{
    return (header_words(header) + !!(header & HEADER_HASH_STORED)) * WORD;
}

/* The bytes that it will occupy once moved. */
HOT size_t header_moved_bytes(uint64_t header)
{
    return (header_words(header) + !!(header & HEADER_HASHED)) * WORD;
}

HOT unsigned header_age(uint64_t header)
{
    return header >> AGE_SHIFT & MAX_AGE;
}

HOT uint64_t header_older(uint64_t header)
{
    return header_age(header) < MAX_AGE ? header + ((uint64_t)1 << AGE_SHIFT) : header;
}

HOT bool header_is_plain(uint64_t header)
{
    return header == PLAIN_HEADER || header == PLAIN_BYTES_HEADER;
}

HOT bool header_has_references(uint64_t header)
{
    return header >> MAP_SHIFT || header & HEADER_COMPLEX;
}

/* The distance to the next header in a young region. */
HOT size_t header_stride(uint64_t header)
{
    return header & HEADER_FILLER ? (header >> SIZE_SHIFT) * WORD : header_bytes(header);
}

/* The first address from `start` at which an object with this header can begin. */
HOT uintptr_t header_align(uint64_t header, uintptr_t start)
{
    return start | (header & HEADER_ALIGNED);
}

HOT large_prefix *prefix_of(uintptr_t object)
{
    return (large_prefix *)object - 1;
}

/* The end of the object's own words. */
HOT uintptr_t object_end(uintptr_t object, uint64_t header)
{
    return header_words(header) ? object + (header_words(header) - 1) * WORD : object + prefix_of(object)->bytes;
}

/* acquire and release: whoever follows a reference sees the object, and the bitmaps, as its writer left them. */
HOT uintptr_t slot_load(const uintptr_t *slot)
{
    return __atomic_load_n(slot, __ATOMIC_ACQUIRE);
}

HOT void slot_store(uintptr_t *slot, uintptr_t reference) /* NOLINT(readability-non-const-parameter) */
{
    __atomic_store_n(slot, reference, __ATOMIC_RELEASE);
}
