/* The nodes are the top, then the groups of roots, then the objects in the order of their addresses. Each node's edges
 * follow those of the node before. The strings are the fixed ones, each type's name and fields, the groups' names, and
 * the objects' texts. */
#include "collectors/inspection/dump.h"

#include "collectors/inspection/graph.h"
#include "collectors/inspection/json.h"

#include <string.h>

enum { FORMAT_VERSION = 1, NODE_FIELDS = 5, SHORTEST_TEXT = 4, LONGEST_TEXT = 80 };
/* Places in the lists of HEADER. */
enum { NODE_STRING = 2, NODE_OBJECT = 3, NODE_SYNTHETIC = 9 };
enum { EDGE_ELEMENT = 1, EDGE_PROPERTY = 2, EDGE_WEAK = 6 };
enum { STRING_EMPTY, STRING_MAPPING, STRING_WEAK, FIXED_STRINGS };

static const char HEADER[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\",\"native\","
    "\"synthetic\",\"concatenated string\",\"sliced string\"],\"string\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\"],"
    "\"string_or_number\",\"node\"]},\n\"lull_format_version\":";

typedef struct dump {
    graph live;
    json out;
    uint32_t *ranks;      /* for each word of `reached`, the objects before it */
    uint32_t *type_names; /* each type's string, which those of its fields follow */
    size_t next_string;
    uint64_t objects, edges;
    const layout *holder; /* of the edges being written */
} dump;

typedef void object_writer(dump *self, uintptr_t object);

static void for_each_object(dump *self, object_writer *write)
{
    const heap *heap = self->live.heap;
    size_t words = heap->region_bytes / BITMAP_SPAN;
    for (size_t region = 0; region < load_relaxed(heap->region_end); region++)
        for (size_t word = region * words; heap_kind(heap, region) >= REGION_EDEN && word < (region + 1) * words;
             word++)
            for (uint64_t bits = self->live.reached[word]; bits; bits &= bits - 1)
                write(self, heap->start + (word * 64 + (unsigned)__builtin_ctzll(bits)) * WORD);
}

static size_t node_of(const dump *self, uintptr_t object)
{
    size_t word = graph_word_of(&self->live, object);
    uint64_t before = self->live.reached[word / 64] & (((uint64_t)1 << word % 64) - 1);
    return 1 + self->live.groups.count + self->ranks[word / 64] + (size_t)__builtin_popcountll(before);
}

static void count_edge(void *count, uintptr_t target, uint32_t way)
{
    (void)target, (void)way;
    ++*(uint64_t *)count;
}

static uint64_t edges_of(const dump *self, uintptr_t object)
{
    uint64_t count = 0;
    graph_visit_edges(&self->live, object, count_edge, &count);
    return count;
}

static void survey(dump *self, uintptr_t object)
{
    size_t word = graph_word_of(&self->live, object);
    if ((size_t)__builtin_ctzll(self->live.reached[word / 64]) == word % 64)
        self->ranks[word / 64] = (uint32_t)self->objects;
    self->objects++;
    self->edges += edges_of(self, object);
}

/* How much of the start of a block of plain bytes is worth showing as text. */
static size_t text_length(const dump *self, uintptr_t object)
{
    const layout *type = type_of(self->live.heap, object);
    if (type != type_layouts[TYPE_BYTES] && type->header != PLAIN_BYTES_HEADER)
        return 0;
    const char *text = (const char *)object;
    size_t size = graph_object_end(&self->live, object) - object, length = 0;
    while (length < MIN(size, LONGEST_TEXT) && text[length]) {
        size_t bytes = utf8_character_bytes(text + length, size - length);
        if (!bytes || ((unsigned char)text[length] < ' ' && !strchr("\t\r\n", text[length])))
            return 0;
        length += bytes;
    }
    return length >= SHORTEST_TEXT ? length : 0;
}

static void write_node(dump *self, unsigned kind, size_t name, size_t node, size_t bytes, size_t edges)
{
    const uint64_t fields[NODE_FIELDS] = {kind, name, 2 * node + 1, bytes, edges};
    for (size_t i = 0; i < NODE_FIELDS; i++)
        json_number(&self->out, fields[i]);
}

static void write_object(dump *self, uintptr_t object)
{
    bool is_text = text_length(self, object);
    write_node(self, is_text ? NODE_STRING : NODE_OBJECT,
               is_text ? self->next_string++ : self->type_names[type_number_of(self->live.heap, object)],
               node_of(self, object), graph_object_bytes(&self->live, object), edges_of(self, object));
}

/* The viewer measures distances from the nodes under the top that are not synthetic, so the groups are objects. */
static void write_nodes(dump *self)
{
    const graph *live = &self->live;
    write_node(self, NODE_SYNTHETIC, STRING_EMPTY, 0, 0, live->groups.count);
    for (size_t index = 0; index < live->groups.count; index++)
        write_node(self, NODE_OBJECT, self->next_string++, 1 + index, 0,
                   live->groups.items[index].end - live->groups.items[index].first);
    for_each_object(self, write_object);
}

static void write_edge(dump *self, unsigned kind, size_t name_or_index, size_t node)
{
    json_number(&self->out, kind);
    json_number(&self->out, name_or_index);
    json_number(&self->out, node * NODE_FIELDS);
}

static void write_reference(void *context, uintptr_t target, uint32_t way)
{
    dump *self = context;
    field_place place = field_place_of(self->holder, way);
    size_t node = node_of(self, target);
    if (way == BY_MAPPING)
        write_edge(self, EDGE_PROPERTY, STRING_MAPPING, node);
    else if (way == BY_WEAK)
        write_edge(self, EDGE_WEAK, STRING_WEAK, node);
    else if (!place.run || (place.in_tail && place.owner->bytes == WORD))
        write_edge(self, EDGE_ELEMENT, place.run ? place.element : way, node);
    else
        write_edge(self, EDGE_PROPERTY,
                   self->type_names[place.owner->header >> TYPE_SHIFT & TYPE_MASK] + 1 +
                       (size_t)(place.run - place.owner->runs),
                   node);
}

static void write_references(dump *self, uintptr_t object)
{
    self->holder = type_of(self->live.heap, object);
    graph_visit_edges(&self->live, object, write_reference, self);
}

static void write_edges(dump *self)
{
    const graph *live = &self->live;
    for (size_t index = 0; index < live->groups.count; index++)
        write_edge(self, EDGE_ELEMENT, index, 1 + index);
    for (size_t index = 0; index < live->roots.count; index++) {
        const graph_root *root = &live->roots.items[index];
        write_edge(self, EDGE_ELEMENT, index - live->groups.items[root->group].first, node_of(self, root->object));
    }
    for_each_object(self, write_references);
}

static void write_group_name(dump *self, const root_group *group)
{
    static const char *const names[ROOT_KINDS] = {[ROOT_PERMANENT] = "(permanent objects)",
                                                  [ROOT_HANDLE] = "(handles)",
                                                  [ROOT_PIN] = "(pins)",
                                                  [ROOT_GLOBAL] = "(globals)",
                                                  [ROOT_RANGE] = "(registered range)",
                                                  [ROOT_FIBER] = "(stack of a parked fiber)"};
    char name[sizeof group->thread->name + sizeof "(thread-locals of thread \"\")"];
    const char *start = group->kind == ROOT_THREAD_LOCAL ? "(thread-locals of thread \"" : "(stack of thread \"";
    if (group->thread)
        stpcpy(stpcpy(stpcpy(name, start), group->thread->name), "\")");
    json_text(&self->out, group->thread ? name : names[group->kind]);
}

static void write_text(dump *self, uintptr_t object)
{
    size_t length = text_length(self, object);
    if (length)
        json_string(&self->out, (const char *)object, length);
}

static void write_strings(dump *self)
{
    json_text(&self->out, "");
    json_text(&self->out, "(value in a weak map)");
    json_text(&self->out, "(weak)");
    for (size_t number = 0; number < INSPECTED_TYPES; number++) {
        const layout *type = type_numbered(number);
        if (!type)
            continue;
        json_text(&self->out, type->name);
        for (size_t run = 0; run < type->run_count; run++)
            json_text(&self->out, type->runs[run].name);
    }
    for (size_t index = 0; index < self->live.groups.count; index++)
        write_group_name(self, &self->live.groups.items[index]);
    for_each_object(self, write_text);
}

void dump_write(collector *gc, const void *question, void *answer)
{
    dump self = {.live = graph_trace(gc, 0),
                 .out = json_open(question),
                 .ranks = snapshot_memory(gc->heap.reserved_bytes / BITMAP_SPAN * sizeof *self.ranks),
                 .type_names = snapshot_memory(INSPECTED_TYPES * sizeof *self.type_names),
                 .next_string = FIXED_STRINGS};
    for (size_t number = 0; number < INSPECTED_TYPES; number++) {
        self.type_names[number] = (uint32_t)self.next_string;
        self.next_string += type_numbered(number) ? 1 + type_numbered(number)->run_count : 0;
    }
    for_each_object(&self, survey);

    json *out = &self.out;
    json_raw(out, HEADER);
    json_number(out, FORMAT_VERSION);
    json_raw(out, ",\"node_count\":");
    json_number(out, 1 + self.live.groups.count + self.objects);
    json_raw(out, ",\"edge_count\":");
    json_number(out, self.live.groups.count + self.live.roots.count + self.edges);
    json_raw(out, "},\n\"nodes\":[");
    write_nodes(&self);
    json_raw(out, "],\n\"edges\":[");
    write_edges(&self);
    json_raw(out, "],\n\"strings\":[");
    write_strings(&self);
    json_raw(out, "]}\n");
    json_flush(out);
    *(dump_totals *)answer = (dump_totals){self.objects, out->written};
}
