/* The blocks of direct memory, ordered by address, so that a pause can tell which one a stack word points into.
 *
 * The tree changes only under the lock of the weak table's first shard, in no-safepoint sections. */
#pragma once

#include "heap/weak_table.h"

typedef struct direct_block {
    struct direct_block *children[2];
    uintptr_t start;
    size_t bytes;
    weak_entry *entry; /* whose subject is the block's buffer */
} direct_block;

typedef struct direct_table {
    direct_block *root; /* of a treap whose priorities are hashes of the addresses */
    /* Every block, and the address after it, lies between these. They only widen until the last block has gone, so
     * whoever keeps a block alive needs no lock to find it there. */
    _Atomic uintptr_t low, high;
    _Atomic size_t bytes; /* of the blocks, and of those about to be added */
    /* The fewest bytes since the last young pause, and the last cycle, that their growth brought about. */
    _Atomic size_t young_floor, old_floor;
    size_t added_bytes;     /* of the blocks alone */
    direct_block *unwanted; /* removed but not yet freed, linked through the first child */
} direct_table;

void direct_table_add(direct_table *table, direct_block *block);
/* Moves it to the unwanted blocks, and takes its bytes off the count. */
void direct_table_remove(direct_table *table, direct_block *block);
/* The block that includes the address, or null. */
const direct_block *direct_table_find(const direct_table *table, uintptr_t address);
/* Frees a list of unwanted blocks. Not in a pause or a no-safepoint section. */
void direct_blocks_free(direct_block *list);
void direct_table_destroy(direct_table *table);

HOT bool direct_table_may_hold(const direct_table *table, uintptr_t address)
{
    return address < load_relaxed(table->high) && address >= load_relaxed(table->low);
}
