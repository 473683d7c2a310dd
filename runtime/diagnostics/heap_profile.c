/* The allocation sites in pprof's format: a Profile message of its profile.proto, with the functions named, so that
 * reading it needs none of the program's files. */
#include "runtime/diagnostics/modules.h"
#include "runtime/diagnostics/operations.h"
#include "runtime/diagnostics/sampler.h"
#include "runtime/diagnostics/sites.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* NOLINTBEGIN(cert-err33-c): operation_write checks the stream at the end. */

/* The numbers of each message's fields. */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING_TABLE, DROP_FRAMES, TIME_NANOS = 9 };
enum { PERIOD_TYPE = 11, PERIOD, COMMENT, DEFAULT_SAMPLE_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD, MAPPING_IS_NAMED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME };

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2, LONGEST_FIELD = 11 };

/* The inline paths, which are frames to a pprof that reads the program's debugging information. */
static const char inline_paths[] = "lull_(allocate_|allocate_aligned_|new_|alloc_bytes)";

/* The longest is a sample. */
typedef struct message {
    size_t length;
    unsigned char bytes[(MOST_FRAMES + 2 * SITE_MEASURES) * LONGEST_FIELD];
} message;

typedef struct location {
    uintptr_t address;
    uint64_t mapping, function; /* their IDs, or 0 */
} location;

/* A Profile's fields may come in any order, so each string is written when it is needed. */
typedef struct profile {
    FILE *to;
    uint64_t strings, functions;
    location *locations; /* by address; the ID is the index plus one */
    size_t location_count;
} profile;

static void put_varint(message *into, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        into->bytes[into->length++] = (unsigned char)(value | 0x80);
    into->bytes[into->length++] = (unsigned char)value;
}

static void put_number(message *into, unsigned field, uint64_t value)
{
    put_varint(into, field << 3 | WIRE_VARINT);
    put_varint(into, value);
}

static void write_number(const profile *self, unsigned field, uint64_t value)
{
    message whole = {0};
    put_number(&whole, field, value);
    fwrite(whole.bytes, 1, whole.length, self->to);
}

static void write_bytes(const profile *self, unsigned field, const void *bytes, size_t length)
{
    message start = {0};
    put_varint(&start, field << 3 | WIRE_LENGTH);
    put_varint(&start, length);
    fwrite(start.bytes, 1, start.length, self->to);
    fwrite(bytes, 1, length, self->to);
}

/* Returns its index in the table. */
static uint64_t write_string(profile *self, const char *text, size_t length)
{
    write_bytes(self, STRING_TABLE, text, length);
    return self->strings++;
}

static uint64_t write_text(profile *self, const char *text)
{
    return write_string(self, text, strlen(text));
}

static void write_type(profile *self, unsigned field, const char *name, const char *unit)
{
    message type = {0};
    put_number(&type, TYPE_NAME, write_text(self, name));
    put_number(&type, TYPE_UNIT, write_text(self, unit));
    write_bytes(self, field, type.bytes, type.length);
}

/* The first four types are those of Go's heap profile, in its order. */
static void write_heading(profile *self, const site_list *sites, size_t interval)
{
    write_text(self, "");
    write_type(self, SAMPLE_TYPE, "alloc_objects", "count");
    write_type(self, SAMPLE_TYPE, "alloc_space", "bytes");
    write_type(self, SAMPLE_TYPE, "inuse_objects", "count");
    write_type(self, SAMPLE_TYPE, "inuse_space", "bytes");
    write_type(self, SAMPLE_TYPE, "alloc_handles", "count");
    write_type(self, SAMPLE_TYPE, "inuse_handles", "count");
    write_number(self, DEFAULT_SAMPLE_TYPE, write_text(self, "inuse_space"));
    write_type(self, PERIOD_TYPE, "space", "bytes");
    write_number(self, PERIOD, interval);
    write_number(self, DROP_FRAMES, write_text(self, inline_paths));
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    write_number(self, TIME_NANOS, (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec);
    char comment[160];
    snprintf(comment, sizeof comment,
             "%" PRIu64 " samples found no room and are missing from what is in use: raise -XX:HeapSamplingInterval.",
             sites->unfollowed);
    if (sites->unfollowed)
        write_number(self, COMMENT, write_text(self, comment));
}

/* The first at or above the address, or the end. */
static location *location_from(const profile *self, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = self->location_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->locations[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return self->locations + low;
}

#define FOR_EACH_LOCATION_IN(each, self, start, end)                                                               \
    for (location *each = location_from(self, start), *each##_end = location_from(self, end); (each) < each##_end; \
         (each)++)

static int by_address(const void *first, const void *second)
{
    const location *one = first, *other = second;
    return (one->address > other->address) - (one->address < other->address);
}

static bool gather_locations(profile *self, site_list *sites)
{
    location *all = self->locations = calloc(sites->used_bytes / sizeof(uintptr_t), sizeof *all);
    if (!all)
        return false;
    size_t count = 0;
    FOR_EACH_SITE (each, sites)
        for (uint32_t i = 0; i < each->depth; i++)
            all[count++].address = each->frames[i];
    qsort(all, count, sizeof *all, by_address);
    for (size_t i = 0; i < count; i++)
        if (!i || all[i].address != all[self->location_count - 1].address)
            all[self->location_count++] = all[i];
    return true;
}

static void write_sample(const profile *self, const site *each)
{
    const double values[] = {each->allocated[SITE_OBJECTS], each->allocated[SITE_BYTES],   each->in_use[SITE_OBJECTS],
                             each->in_use[SITE_BYTES],      each->allocated[SITE_HANDLES], each->in_use[SITE_HANDLES]};
    message sample = {0};
    for (uint32_t i = 0; i < each->depth; i++)
        put_number(&sample, SAMPLE_LOCATION, (uint64_t)(location_from(self, each->frames[i]) - self->locations) + 1);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        put_number(&sample, SAMPLE_VALUE, (uint64_t)llround(values[i]));
    write_bytes(self, SAMPLE, sample.bytes, sample.length);
}

static void write_function(void *context, const char *name, uintptr_t start, uintptr_t end)
{
    profile *self = context;
    bool is_used = false;
    FOR_EACH_LOCATION_IN (each, self, start, end) {
        is_used |= !each->function;
        each->function = each->function ? each->function : self->functions + 1;
    }
    if (!is_used)
        return;
    /* The compiler's copies and parts of `f` are `f.constprop.0`, `f.cold` and the like. */
    uint64_t text = write_string(self, name, strcspn(name, "."));
    message function = {0};
    put_number(&function, FUNCTION_ID, ++self->functions);
    put_number(&function, FUNCTION_NAME, text);
    put_number(&function, FUNCTION_SYSTEM_NAME, text);
    write_bytes(self, FUNCTION, function.bytes, function.length);
}

static void write_mapping(profile *self, const module *loaded, uint64_t id)
{
    if (location_from(self, loaded->start) < location_from(self, loaded->end))
        module_visit_symbols(loaded, STT_FUNC, write_function, self);
    bool is_named = true; /* or pprof looks for the names in the module's file */
    FOR_EACH_LOCATION_IN (each, self, loaded->start, loaded->end) {
        each->mapping = id;
        is_named &= each->function || !loaded->is_program;
    }
    message mapping = {0};
    put_number(&mapping, MAPPING_ID, id);
    put_number(&mapping, MAPPING_START, loaded->start);
    put_number(&mapping, MAPPING_LIMIT, loaded->end);
    put_number(&mapping, MAPPING_OFFSET, loaded->file_offset);
    put_number(&mapping, MAPPING_FILE, write_text(self, loaded->path));
    put_number(&mapping, MAPPING_BUILD, write_text(self, loaded->build_id.hexadecimal));
    put_number(&mapping, MAPPING_IS_NAMED, is_named);
    write_bytes(self, MAPPING, mapping.bytes, mapping.length);
}

static void write_location(const profile *self, const location *each)
{
    message whole = {0}, line = {0};
    put_number(&whole, LOCATION_ID, (uint64_t)(each - self->locations) + 1);
    put_number(&whole, LOCATION_MAPPING, each->mapping);
    put_number(&whole, LOCATION_ADDRESS, each->address);
    if (each->function) {
        put_number(&line, LINE_FUNCTION, each->function);
        put_varint(&whole, LOCATION_LINE << 3 | WIRE_LENGTH);
        put_varint(&whole, line.length);
        memcpy(whole.bytes + whole.length, line.bytes, line.length);
        whole.length += line.length;
    }
    write_bytes(self, LOCATION, whole.bytes, whole.length);
}

/* NOLINTEND(cert-err33-c) */

/* 0, with the last error set, if nothing is sampled. */
static size_t interval_in_force(void)
{
    VISIT(gc);
    if (gc && gc->options.heap_sampling)
        return sampler_interval(gc->options.heap_sampling_interval);
    return error_set(gc ? "There is no heap profile under -XX:-HeapSampling: start the program without that option."
                        : "lull is not running: call lull_init before lull_heap_profile_write.");
}

static bool write_profile(FILE *to, UNUSED const void *unused)
{
    size_t interval = interval_in_force();
    site_list *sites =
        interval ? operation_snapshot("find the samples in use", sites_tally, NULL, sizeof *sites) : NULL;
    if (!sites)
        return false;
    NO_CANCELLATION;
    profile self = {.to = to};
    module_list modules;
    bool good = modules_list(&modules) && gather_locations(&self, sites);
    if (good) {
        write_heading(&self, sites, interval);
        FOR_EACH_SITE (each, sites)
            if (each->allocated[SITE_BYTES] > 0 || each->allocated[SITE_HANDLES] > 0)
                write_sample(&self, each);
        for (size_t i = 0; i < modules.count; i++)
            write_mapping(&self, &modules.items[i], i + 1);
        for (size_t i = 0; i < self.location_count; i++)
            write_location(&self, &self.locations[i]);
    }
    free(self.locations);
    modules_free(&modules);
    snapshot_free(sites, sizeof *sites);
    return good || error_set("Could not write the heap profile: the process is out of memory.");
}

int lull_heap_profile_write(FILE *to)
{
    return operation_write("lull_heap_profile_write", to, write_profile, NULL);
}
