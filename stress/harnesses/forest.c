/* Long-lived trees with subtree swaps and steady promotion.
 *
 * Every tree is complete, and every node points back to its parent. A tree's model lists the identity at each
 * position: the root is 1, and the children of p are 2p and 2p + 1. Both change only under the model's claim. */
#include "../parcel.h"

#include <inttypes.h>

enum { LEVELS = 9, POSITIONS = 1 << LEVELS, LIVE_PERCENT = 25, NODE_BYTES = 48 };

typedef struct node node;
struct node {
    _Alignas(16) uint64_t identity;
    LULL_REF(node) parent;
    LULL_REF(node) children[2];
};
LULL_TYPE(node, parent, children);

typedef struct tree_model {
    claim claim;
    uint64_t identities[POSITIONS];
} tree_model;

static lull_handle *roots;
static tree_model *models;
static size_t tree_count;

static void check_node(size_t tree, size_t position, const node *found, const node *parent)
{
    uint64_t expected = position < POSITIONS ? models[tree].identities[position] : 0;
    uint64_t identity = found ? found->identity : 0;
    if (identity != expected || (found && !expected))
        fail("tree %zu, position %zu: expected the node %#" PRIx64 ", found %#" PRIx64 " at %p", tree, position,
             expected, identity, (const void *)found);
    if (found && LULL_GET(found, parent) != parent)
        fail("tree %zu, position %zu: expected the parent %p, found %p", tree, position, (const void *)parent,
             (void *)LULL_GET(found, parent));
    if ((uintptr_t)found % _Alignof(node) != 0)
        fail("tree %zu, position %zu: expected an alignment of 16, found the address %p", tree, position,
             (const void *)found);
}

static void check_subtree(size_t tree, size_t position, const node *found, const node *parent)
{
    check_node(tree, position, found, parent);
    for (size_t side = 0; found && side < 2; side++)
        check_subtree(tree, 2 * position + side, LULL_GET(found, children[side]), found);
}

/* Checks the path to it as well. */
static node *node_at(size_t tree, size_t position)
{
    node *parent = position > 1 ? node_at(tree, position / 2) : NULL;
    node *found = parent ? LULL_GET(parent, children[position % 2]) : lull_array_get(lull_handle_get(roots), tree);
    check_node(tree, position, found, parent);
    return found;
}

static void attach(node *parent, size_t position, node *child)
{
    LULL_SET(parent, children[position % 2], child);
    LULL_SET(child, parent, parent);
}

static node *grow(worker *self, size_t tree, size_t position)
{
    node *fresh = required(LULL_NEW(node));
    fresh->identity = models[tree].identities[position] = label_new(self, 0);
    for (size_t child = 2 * position; child < POSITIONS && child / 2 == position; child++)
        attach(fresh, child, grow(self, tree, child));
    return fresh;
}

static size_t random_position(worker *self, size_t level)
{
    return ((size_t)1 << level) + random_below(self, (size_t)1 << level);
}

static void regrow(worker *self, size_t tree)
{
    worker_doing(self, "replacing a subtree");
    size_t position = random_position(self, random_between(self, 1, LEVELS - 1));
    node *parent = node_at(tree, position / 2);
    check_subtree(tree, position, LULL_GET(parent, children[position % 2]), parent);
    attach(parent, position, grow(self, tree, position));
}

/* Leaves a young node between an old parent and old children. */
static void clone_inner_node(worker *self, size_t tree)
{
    worker_doing(self, "copying a node");
    size_t position = random_position(self, random_between(self, 1, LEVELS - 2));
    node *original = node_at(tree, position);
    node *clone = required(LULL_NEW(node));
    LULL_COPY(node, clone, original, 1);
    LULL_COPY(node, original, NULL, 1);
    attach(LULL_GET(clone, parent), position, clone);
    for (size_t side = 0; side < 2; side++)
        LULL_SET(LULL_GET(clone, children[side]), parent, clone);
}

static void swap_identities(uint64_t *first, uint64_t *second, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t identity = first[i];
        first[i] = second[i];
        second[i] = identity;
    }
}

static void swap_subtrees(worker *self, size_t tree, size_t other_tree)
{
    worker_doing(self, "swapping subtrees");
    size_t level = random_between(self, 1, LEVELS - 1);
    size_t position = random_position(self, level);
    size_t other_position = random_position(self, level);
    node *one = node_at(tree, position);
    node *other = node_at(other_tree, other_position);
    node *parent = LULL_GET(one, parent);
    attach(LULL_GET(other, parent), other_position, one);
    attach(parent, position, other);
    for (size_t width = 1; position * width < POSITIONS; width *= 2)
        swap_identities(&models[tree].identities[position * width],
                        &models[other_tree].identities[other_position * width], width);
}

static void work(worker *self)
{
    while (worker_continues(self)) {
        size_t tree = random_below(self, tree_count);
        size_t other_tree = random_below(self, tree_count);
        if (claim_try_both(&models[tree].claim, &models[other_tree].claim)) {
            swap_subtrees(self, tree, other_tree);
            clone_inner_node(self, other_tree);
            if (one_in(self, 2))
                regrow(self, tree);
            claim_release(&models[tree].claim);
            claim_release(&models[other_tree].claim);
        }
        make_garbage(1024);
    }
}

static void prepare(worker *self, scale size)
{
    tree_count = size.heap_bytes / 100 * LIVE_PERCENT / ((size_t)POSITIONS * NODE_BYTES);
    models = model_new(tree_count, sizeof *models);
    lull_array *trees = required(lull_array_new(tree_count));
    roots = required(lull_handle_new(trees));
    for (size_t tree = 0; tree < tree_count; tree++) {
        lull_array_set(trees, tree, grow(self, tree, 1));
        worker_advance(self);
    }
}

static void audit(worker *self)
{
    for (size_t tree = 0; tree < tree_count; tree++) {
        check_subtree(tree, 1, node_at(tree, 1), NULL);
        worker_advance(self);
    }
}

const harness forest_harness = {
    .name = "forest",
    .purpose = "Long-lived trees with subtree swaps and steady promotion",
    .heap_mebibytes = 24,
    .requests = REQUEST_COMPACTIONS,
    .prepare = prepare,
    .work = work,
    .audit = audit,
};
