/* The histogram of live objects, and the paths that keep them alive, as text. */
#include "collectors/inspection/paths.h"
#include "runtime/diagnostics/modules.h"
#include "runtime/diagnostics/operations.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

/* NOLINTBEGIN(cert-err33-c): operation_write checks the stream at the end. */

static int by_bytes(const void *first, const void *second)
{
    const type_tally *one = first, *other = second;
    if (one->bytes != other->bytes)
        return one->bytes > other->bytes ? -1 : 1;
    return one->bytes ? strcmp(one->type->name, other->type->name) : 0;
}

/* In the columns of `jmap -histo`. */
static bool write_histogram(FILE *to, UNUSED const void *unused)
{
    type_tallies *tallies = operation_snapshot("count the live objects", graph_tally_types, NULL, sizeof *tallies);
    if (!tallies)
        return false;
    qsort(tallies->of, INSPECTED_TYPES, sizeof *tallies->of, by_bytes);
    fputs(" num     #instances         #bytes  type\n----------------------------------------\n", to);
    uint64_t objects = 0, bytes = 0;
    for (size_t rank = 0; rank < INSPECTED_TYPES && tallies->of[rank].bytes; rank++) {
        const type_tally *tally = &tallies->of[rank];
        fprintf(to, "%4zu: %13" PRIu64 " %14" PRIu64 "  %s\n", rank + 1, tally->objects, tally->bytes,
                tally->type->name);
        objects += tally->objects;
        bytes += tally->bytes;
    }
    fprintf(to, "Total %13" PRIu64 " %14" PRIu64 "\n", objects, bytes);
    snapshot_free(tallies, sizeof *tallies);
    return true;
}

static void write_thread(FILE *to, const root_path *path)
{
    if (path->kind == ROOT_THREAD_LOCAL)
        fprintf(to, "thread-local %p of thread \"", (void *)path->source);
    else
        fputs(path->kind == ROOT_CALLER ? "stack of the calling thread \"" : "stack of thread \"", to);
    for (const char *next = path->thread; *next; next++) /* no name can end the line or drive a terminal */
        fputc((unsigned char)*next < ' ' || *next == 0x7F ? '?' : *next, to);
    fprintf(to, "\" (%d)", (int)path->thread_id);
}

typedef struct variable_search {
    FILE *to;
    uintptr_t address;
    bool is_named;
} variable_search;

static void write_if_around(void *context, const char *name, uintptr_t start, uintptr_t end)
{
    variable_search *search = context;
    if (search->is_named || search->address < start || search->address >= end)
        return;
    search->is_named = true;
    if (search->address == start)
        fprintf(search->to, " (%s)", name);
    else
        fprintf(search->to, " (%s+%" PRIuPTR ")", name, search->address - start);
}

/* A global has its name if its file has a symbol for it, and otherwise an offset for addr2line or nm. */
static void write_variable(FILE *to, const char *kind, const void *address)
{
    fprintf(to, "%s %p", kind, address);
    Dl_info where;
    struct link_map *file;
    if (!dladdr1(address, &where, (void **)&file, RTLD_DL_LINKMAP))
        return;
    variable_search search = {to, (uintptr_t)address, false};
    module_list modules;
    bool is_listed = modules_list(&modules);
    for (size_t i = 0; is_listed && !search.is_named && i < modules.count; i++)
        if (modules.items[i].bias == file->l_addr)
            module_visit_symbols(&modules.items[i], STT_OBJECT, write_if_around, &search);
    modules_free(&modules);
    if (!search.is_named)
        fprintf(to, " (%s+%#tx)", basename(where.dli_fname), (const char *)address - (const char *)where.dli_fbase);
}

static void write_root(FILE *to, const root_path *path)
{
    if (path->kind == ROOT_PERMANENT)
        fputs("permanent generation", to);
    else if (path->kind == ROOT_HANDLE || path->kind == ROOT_PIN)
        fprintf(to, "%s %p", path->kind == ROOT_PIN ? "pin" : "handle", (void *)path->source);
    else if (path->kind == ROOT_FIBER)
        fprintf(to, "stack of the parked fiber %p", (void *)path->source);
    else if (path->kind == ROOT_RANGE)
        write_variable(to, "registered range", (const void *)path->source);
    else if (path->kind == ROOT_GLOBAL)
        write_variable(to, "global", (const void *)path->source);
    else
        write_thread(to, path);
}

static void write_field(FILE *to, const path_step *step)
{
    field_place place = field_place_of(step->holder, step->way);
    fputs(step->holder->name, to);
    if (step->way == BY_MAPPING)
        fputs(" (value in a weak map)", to);
    else if (header_is_plain(step->holder->header))
        fprintf(to, "+%zu", step->way * WORD);
    if (place.in_tail)
        fprintf(to, "[%zu]", place.element);
    if (place.run && step->holder != type_layouts[TYPE_ARRAY])
        fprintf(to, ".%s", place.run->name);
    if (place.run && place.run->count > 1)
        fprintf(to, "[%zu]", place.index);
}

static void write_steps(FILE *to, const root_path *path)
{
    for (const path_step *step = path->steps; step < path->steps + path->step_count; step++) {
        if (path->left_out && step == path->steps + MOST_STEPS / 2)
            fprintf(to, "  ... %" PRIu64 " more\n", path->left_out);
        fputs("  ", to);
        if (step->holder)
            write_field(to, step);
        else
            write_root(to, path);
        if (step->references > 1)
            fprintf(to, " (%" PRIu64 " times)", step->references);
        fprintf(to, " -> %s %p\n", step->type->name, (void *)step->object);
    }
}

static bool write_path(FILE *to, const void *object)
{
    root_path *path = operation_snapshot("find the path to the object", paths_to_object, object, sizeof *path);
    if (!path)
        return false;
    bool found =
        path->step_count || error_set("lull_path_write needs a pointer into an object, and %p is none.", object);
    if (found) {
        const path_step *last = &path->steps[path->step_count - 1];
        fprintf(to, "%s %p is kept alive %s:\n", last->type->name, (void *)last->object,
                path->kind == ROOT_CALLER && path->step_count == 1 ? "only by its caller" : "by");
        write_steps(to, path);
    }
    snapshot_free(path, sizeof *path);
    return found;
}

static void write_amount(FILE *to, uint64_t objects, uint64_t bytes)
{
    fprintf(to, "%" PRIu64 " object%s, %" PRIu64 " bytes", objects, objects == 1 ? "" : "s", bytes);
}

static void write_groups(FILE *to, const char *name, const type_paths *found)
{
    uint64_t objects = found->objects, bytes = found->bytes;
    fprintf(to, "Alive of type %s: ", name);
    write_amount(to, objects, bytes);
    for (const root_path *path = found->paths; path < found->paths + found->count; path++) {
        fputs(path == found->paths ? "\n\n" : "\n", to);
        write_amount(to, path->objects, path->bytes);
        fputs(", by paths like:\n", to);
        write_steps(to, path);
        objects -= path->objects;
        bytes -= path->bytes;
    }
    if (!found->count || objects)
        fputs("\n", to);
    if (objects) {
        write_amount(to, objects, bytes);
        fputs(", by other paths\n", to);
    }
}

/* NOLINTEND(cert-err33-c) */

static bool write_type_paths(FILE *to, const void *name)
{
    if (!name)
        return error_set("lull_type_paths_write needs the name of a type, not NULL.");
    type_paths *found = operation_snapshot("find the paths to the objects", paths_to_type, name, sizeof *found);
    if (!found)
        return false;
    bool known =
        found->is_known || error_set("No type is named '%.100s': give a name from the histogram.", (const char *)name);
    if (known)
        write_groups(to, name, found);
    snapshot_free(found, sizeof *found);
    return known;
}

int lull_histogram_write(FILE *to)
{
    return operation_write("lull_histogram_write", to, write_histogram, NULL);
}

int lull_path_write(FILE *to, const void *object)
{
    return operation_write("lull_path_write", to, write_path, object);
}

int lull_type_paths_write(FILE *to, const char *type_name)
{
    return operation_write("lull_type_paths_write", to, write_type_paths, type_name);
}
