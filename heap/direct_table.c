#include "heap/direct_table.h"

#include "support/arena.h"
#include "support/metadata.h"

static bool outranks(const direct_block *first, const direct_block *second)
{
    return hash_mix(first->start) > hash_mix(second->start);
}

void direct_table_add(direct_table *table, direct_block *block)
{
    store_relaxed(table->low, table->root ? MIN(load_relaxed(table->low), block->start) : block->start);
    store_relaxed(table->high, MAX(load_relaxed(table->high), block->start + block->bytes + 1));
    table->added_bytes += block->bytes;

    direct_block **place = &table->root;
    while (*place && outranks(*place, block))
        place = &(*place)->children[block->start > (*place)->start];
    /* What was here is split between the block's two sides. */
    direct_block **sides[2] = {&block->children[0], &block->children[1]};
    for (direct_block *rest = *place; rest;) {
        bool side = rest->start > block->start;
        *sides[side] = rest;
        sides[side] = &rest->children[!side];
        rest = *sides[side];
    }
    *sides[0] = *sides[1] = NULL;
    *place = block;
}

void direct_table_remove(direct_table *table, direct_block *block)
{
    direct_block **place = &table->root;
    while (*place != block)
        place = &(*place)->children[block->start > (*place)->start];
    direct_block **sides = block->children;
    while (sides[0] && sides[1]) {
        bool side = outranks(sides[1], sides[0]);
        *place = sides[side];
        place = &sides[side]->children[!side];
        sides[side] = *place;
    }
    *place = sides[0] ? sides[0] : sides[1];

    if (!table->root)
        store_relaxed(table->high, 0);
    table->added_bytes -= block->bytes;
    sub_relaxed(table->bytes, block->bytes);
    block->children[0] = table->unwanted;
    table->unwanted = block;
}

const direct_block *direct_table_find(const direct_table *table, uintptr_t address)
{
    const direct_block *block = table->root;
    while (block && address - block->start >= MAX(block->bytes, 1))
        block = block->children[address > block->start];
    return block;
}

void direct_blocks_free(direct_block *list)
{
    for (direct_block *next; list; list = next) {
        next = list->children[0];
        arena_free((void *)list->start);
        metadata_free(list);
    }
}

void direct_table_destroy(direct_table *table)
{
    while (table->root)
        direct_table_remove(table, table->root);
    direct_blocks_free(table->unwanted);
}
