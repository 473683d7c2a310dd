/* Two paths have the same shape if they start at the same kind of root and go through the same fields to the same
 * types, leaving out loops: a step that the path has taken before leads back to the shape that it had then. So all
 * links of a list have one shape, however long it is. All words of a plain object count as one field, since it may be
 * an array. */
#include "collectors/inspection/paths.h"

#include <string.h>

/* Paths that would need more turns than this all share the shape OTHER_SHAPE. */
enum { MOST_TURNS = 1 << 16, TURN_SLOTS = 2 * MOST_TURNS, OTHER_SHAPE = ROOT_KINDS };

static const layout *type_of_node(const graph *live, size_t node)
{
    return type_of(live->heap, live->nodes.items[node].object);
}

static bool repeats(const path_step *step, const path_step *other)
{
    return step->holder == other->holder && step->type == other->type && step->holder &&
           (!header_is_plain(step->holder->header) || step->way == other->way) &&
           field_place_of(step->holder, step->way).run == field_place_of(other->holder, other->way).run;
}

static void describe_root(const graph *live, const graph_root *root, root_path *path)
{
    const root_group *group = &live->groups.items[root->group];
    path->kind = group->kind;
    path->source = root->source;
    if (group->thread) {
        memcpy(path->thread, group->thread->name, sizeof path->thread);
        path->thread_id = group->thread->id;
    }
}

static void describe_path(const graph *live, size_t node, root_path *path)
{
    GROWING(path_step) backwards = {0};
    for (bool at_root = false; !at_root; node = live->nodes.items[node].holder) {
        const graph_node *last = &live->nodes.items[node];
        at_root = last->way == BY_ROOT;
        path_step step = {at_root ? NULL : type_of_node(live, last->holder), type_of_node(live, node), last->object,
                          last->way, 1};
        if (backwards.count && repeats(&step, &backwards.items[backwards.count - 1]))
            backwards.items[backwards.count - 1].references++;
        else
            APPEND(backwards, step.holder, step.type, step.object, step.way, 1);
    }
    describe_root(live, &live->roots.items[node], path);
    for (size_t index = 0; index < backwards.count; index++) {
        const path_step *step = &backwards.items[backwards.count - 1 - index];
        if (index < MOST_STEPS / 2 || backwards.count - index <= MOST_STEPS / 2)
            path->steps[path->step_count++] = *step;
        else
            path->left_out += step->references;
    }
}

void paths_to_object(collector *gc, const void *question, void *answer)
{
    uintptr_t object = heap_object_containing(&gc->heap, (uintptr_t)question);
    if (!object)
        return;
    graph live = graph_trace(gc, object);
    for (size_t node = 0; node < live.nodes.count; node++)
        if (live.nodes.items[node].object == object)
            describe_path(&live, node, answer);
}

/* A step from one shape. */
typedef struct turn {
    const field_run *field;
    const layout *type; /* null in an empty slot */
    uint32_t from, to;
} turn;

typedef struct shape {
    turn last;
    uint64_t objects, bytes; /* of the type that was asked for */
    size_t example;          /* the furthest such node */
} shape;

typedef struct shape_table {
    GROWING(shape) shapes; /* the first few stand for the kinds of root */
    turn *turns;
    size_t turn_count;
} shape_table;

static uint32_t shape_after(shape_table *table, uint32_t from, const field_run *field, const layout *type)
{
    size_t slot = hash_mix(hash_mix((uintptr_t)field + from) + (uintptr_t)type) % TURN_SLOTS;
    for (const turn *known; (known = &table->turns[slot])->type; slot = (slot + 1) % TURN_SLOTS)
        if (known->from == from && known->field == field && known->type == type)
            return known->to;
    if (table->turn_count == MOST_TURNS)
        return OTHER_SHAPE;
    uint32_t to = from;
    for (const turn *earlier; to > OTHER_SHAPE; to = earlier->from) {
        earlier = &table->shapes.items[to].last;
        /* All arrays have the same field, so one array in a path is no repeat of another, unless it holds it. */
        if (earlier->field == field && earlier->type == type &&
            (to == from || field != type_layouts[TYPE_ARRAY]->tail->runs))
            break;
    }
    bool is_new = to <= OTHER_SHAPE;
    table->turns[slot] = (turn){field, type, from, is_new ? (uint32_t)table->shapes.count : to};
    table->turn_count++;
    if (is_new)
        APPEND(table->shapes, .last = table->turns[slot]);
    return table->turns[slot].to;
}

static void sort_into_shapes(const graph *live, const bool *wanted_types, shape_table *table)
{
    uint32_t *shape_of = snapshot_memory(live->nodes.count * sizeof *shape_of);
    for (size_t index = 0; index < live->nodes.count; index++) {
        const graph_node *node = &live->nodes.items[index];
        if (node->way == BY_ROOT) {
            root_kind kind = live->groups.items[live->roots.items[node->holder].group].kind;
            shape_of[index] = shape_after(table, kind, NULL, type_of_node(live, index));
        } else {
            const field_run *field = field_place_of(type_of_node(live, node->holder), node->way).run;
            shape_of[index] = shape_after(table, shape_of[node->holder], field, type_of_node(live, index));
        }
        if (wanted_types[type_number_of(live->heap, node->object)]) {
            shape *found = &table->shapes.items[shape_of[index]];
            found->objects++;
            found->bytes += graph_object_bytes(live, node->object);
            found->example = index;
        }
    }
}

/* The shape with the most bytes, or null if none has any. */
static shape *largest_shape(const shape_table *table)
{
    shape *largest = NULL;
    for (size_t index = OTHER_SHAPE + 1; index < table->shapes.count; index++)
        if (table->shapes.items[index].bytes > (largest ? largest->bytes : 0))
            largest = &table->shapes.items[index];
    return largest;
}

void paths_to_type(collector *gc, const void *question, void *answer)
{
    type_paths *found = answer;
    bool *wanted_types = snapshot_memory(INSPECTED_TYPES);
    for (size_t number = 0; number < INSPECTED_TYPES; number++) {
        wanted_types[number] = type_numbered(number) && type_is_named(type_numbered(number), question);
        found->is_known |= wanted_types[number];
    }
    if (!found->is_known)
        return;
    graph live = graph_trace(gc, 0);
    shape_table table = {.turns = snapshot_memory(TURN_SLOTS * sizeof(turn))};
    while (table.shapes.count <= OTHER_SHAPE)
        APPEND(table.shapes, .objects = 0);
    sort_into_shapes(&live, wanted_types, &table);
    for (size_t index = 0; index < table.shapes.count; index++) {
        found->objects += table.shapes.items[index].objects;
        found->bytes += table.shapes.items[index].bytes;
    }
    for (shape *largest; found->count < MOST_PATHS && (largest = largest_shape(&table)); largest->bytes = 0) {
        root_path *path = &found->paths[found->count++];
        describe_path(&live, largest->example, path);
        path->objects = largest->objects;
        path->bytes = largest->bytes;
    }
}
