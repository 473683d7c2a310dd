/* The tables of plain memory: small objects without headers, in blocks of one size class each. heap/plain.h has the
 * operations. An object of more than PLAIN_LARGEST bytes is a large object of one of the two plain types.
 *
 * INV-BLOCK-SHAPE: while marking runs, a block's shape only changes from none to a class.
 * Only the sweep takes a shape away, so a marker that has read one may go on using it. */
#pragma once

#include "support/index_stack.h"
#include "support/os.h"

enum { SHAPE_IS_SCANNED = 1 << 16, SHAPE_IS_DESCRIBED = 1 << 17 };
enum { PLAIN_BLOCK = 32768, PLAIN_GRAIN = 16, PLAIN_LARGEST = PLAIN_BLOCK / 2, PLAIN_CLASSES = 42 };

/* Blocks of described objects (heap/described.h) lie in the regions of scanned ones. */
typedef enum plain_kind { PLAIN_SCANNED, PLAIN_BYTES, PLAIN_DESCRIBED, PLAIN_KINDS } plain_kind;

#define STICKY_EPOCH UINT64_MAX /* the mark of a large object that stays marked */

typedef struct plain_block {
    _Alignas(CACHE_LINE) _Atomic uint64_t shape; /* 2^32 / slot bytes << 32 | flag | slot bytes; 0 while it is empty */
    _Atomic uint32_t next;                       /* on an index_stack */
    uint16_t counted;                            /* the slots that the heap's totals include */
    uint8_t size_class;
    /* For 64 slots, which are allocated and which are marked. The two change places when marking ends. */
    _Atomic uint64_t bits[PLAIN_BLOCK / PLAIN_GRAIN / 64][2];
} plain_block;

typedef struct plain_space {
    _Atomic bool in_use; /* set once, with the phase gate closed, before there is any plain object */
    unsigned live;       /* which of a pair of `bits` says what is allocated; changes only in pauses */
    bool marks_stick;    /* INV-STICKY; changes while nobody marks or sweeps */
    bool is_pretouched;  /* from the bottom, so the top of the heap is where that ends */
    plain_block *blocks; /* one for each PLAIN_BLOCK of the reservation */

    _Alignas(CACHE_LINE) _Atomic size_t slot_bytes; /* allocated in blocks; a part of the old bytes */
    _Atomic size_t region_bytes;                    /* that hold blocks */
    _Atomic size_t scanned_bytes;                   /* allocated by lull_malloc, small or large */
    index_stack with_room[PLAIN_KINDS][PLAIN_CLASSES];
    index_stack empty[PLAIN_KINDS], released[PLAIN_KINDS]; /* the second have no memory behind them */
} plain_space;

typedef struct plain_slot {
    uintptr_t start;
    size_t bytes;
    _Atomic uint64_t *bits; /* its pair */
    uint64_t bit;
} plain_slot;

HOT size_t shape_bytes(uint64_t shape)
{
    return (uint16_t)shape;
}

/* Exact, because the offset times the reciprocal's error stays below 2^32. */
HOT size_t shape_slot_at(uint64_t shape, uintptr_t address)
{
    return address % PLAIN_BLOCK * (shape >> 32) >> 32;
}

/* The slot around an address in the block. Its bits are clear if the block is empty or the address lies in its tail. */
HOT plain_slot block_slot(plain_block *block, uintptr_t address)
{
    uint64_t shape = load_relaxed(block->shape);
    size_t number = shape_slot_at(shape, address);
    return (plain_slot){address - address % PLAIN_BLOCK + number * shape_bytes(shape), shape_bytes(shape),
                        block->bits[number / 64], (uint64_t)(shape != 0) << number % 64};
}
