/* -Xlog:<selectors>:<output>:<decorators>, and the older flags that mean the same. */
#include "support/error.h"
#include "support/log/format.h"
#include "support/options/draft.h"
#include "support/options/text.h"
#include "support/options/value.h"

#include <string.h>

enum {
    DEFAULT_DECORATORS = 1 << LOG_WITH_UPTIME | 1 << LOG_WITH_LEVEL | 1 << LOG_WITH_TAGS,
    ALL_TAG_SETS = (1 << LOG_TAG_SETS) - 1,
    NOT_NAMED = 0xFF /* the level of a tag set that no selector has named yet */
};

typedef struct span {
    const char *text; /* NULL once it is used up */
    size_t length;
} span;

#define SPAN_FORMAT "'%.*s'"
#define SPAN_ARGUMENTS(part) (int)((part).length < 60 ? (part).length : 60), (part).text

static span span_of(const char *text)
{
    return (span){text, strlen(text)};
}

/* Takes from `rest` what comes before the next separator, or all of it. */
static span take(span *rest, const char *separator)
{
    span whole = rest->text ? *rest : span_of("");
    *rest = (span){0};
    for (size_t length = 0; length < whole.length; length++) {
        const char *after = whole.text + length;
        if (option_skip(&after, separator)) {
            *rest = (span){after, whole.length - (size_t)(after - whole.text)};
            return (span){whole.text, length};
        }
    }
    return whole;
}

static bool is(span part, const char *name)
{
    return option_spells(part.text, part.length, name);
}

/* A bit for each tag set that has this tag. */
static unsigned sets_with(span tag)
{
    unsigned sets = 0;
    for (log_tags set = 0; set < LOG_TAG_SETS; set++) {
        for (span rest = span_of(log_tag_set_names[set]); rest.text;) {
            char name[LOG_DECORATION_BYTES] = "";
            span member = take(&rest, ",");
            memcpy(name, member.text, member.length);
            sets |= (unsigned)is(tag, name) << set;
        }
    }
    return sets;
}

static unsigned sets_of_size(size_t tags)
{
    unsigned sets = 0;
    for (log_tags set = 0; set < LOG_TAG_SETS; set++) {
        size_t size = 0;
        for (span rest = span_of(log_tag_set_names[set]); rest.text; take(&rest, ","))
            size++;
        sets |= (unsigned)(size == tags) << set;
    }
    return sets;
}

/* Tags that are usual in HotSpot's options, and that no line of lull's has. */
static bool is_hotspots_tag(span tag)
{
    static const char *const names[] = {"alloc",     "exit",        "freelist", "humongous", "ihop",   "liveness",
                                        "metaspace", "plab",        "ref",      "refine",    "region", "remset",
                                        "stats",     "stringdedup", "survivor", "tlab"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (is(tag, names[i]))
            return true;
    return false;
}

static bool refuse_tag(const char *word, span tag)
{
    char known[LOG_TAG_SETS * LOG_DECORATION_BYTES];
    char *end = known;
    for (log_tags set = 0; set < LOG_TAG_SETS; set++) {
        const char *last = strrchr(log_tag_set_names[set], ',');
        end = stpcpy(stpcpy(end, last ? last + 1 : log_tag_set_names[set]), ", ");
    }
    return error_set("Invalid tag " SPAN_FORMAT " in " OPTION_QUOTED ": use %sor all.", SPAN_ARGUMENTS(tag), word,
                     known);
}

static bool read_tags(const char *word, span tags, unsigned *sets)
{
    bool wildcard = tags.length && tags.text[tags.length - 1] == '*';
    tags.length -= wildcard;
    *sets = ALL_TAG_SETS;
    if (is(tags, "all") || (wildcard && !tags.length))
        return true;
    size_t count = 0;
    for (; tags.text; count++) {
        span tag = take(&tags, "+");
        if (!sets_with(tag) && !is_hotspots_tag(tag))
            return refuse_tag(word, tag);
        *sets &= sets_with(tag);
    }
    if (!wildcard)
        *sets &= sets_of_size(count);
    return true;
}

static bool read_level(const char *word, span name, log_level *level)
{
    for (*level = LOG_OFF; *level <= LOG_TRACE; ++*level)
        if (is(name, log_level_names[*level]))
            return true;
    return error_set("Invalid level " SPAN_FORMAT " in " OPTION_QUOTED
                     ": use off, error, warning, info, debug or trace.",
                     SPAN_ARGUMENTS(name), word);
}

static bool read_selectors(const option_draft *draft, const char *word, span selectors, uint8_t *levels)
{
    while (selectors.text) {
        span level_name = take(&selectors, ",");
        span tags = take(&level_name, "=");
        unsigned sets;
        log_level level = LOG_INFO;
        if (!read_tags(word, tags, &sets) || (level_name.text && !read_level(word, level_name, &level)))
            return false;
        if (!sets && draft->warns)
            error_warn("No tag set matches " SPAN_FORMAT " in " OPTION_QUOTED
                       ": lull writes no such lines, or the tags need a * after them.",
                       SPAN_ARGUMENTS(tags), word);
        for (log_tags set = 0; set < LOG_TAG_SETS; set++)
            if (sets & 1U << set)
                levels[set] = (uint8_t)level;
    }
    return true;
}

static bool read_decorators(const char *word, span list, unsigned *decorators)
{
    static const char *const names[LOG_DECORATORS][2] = {
        [LOG_WITH_TIME] = {"time", "t"},
        [LOG_WITH_UTC_TIME] = {"utctime", "utc"},
        [LOG_WITH_UPTIME] = {"uptime", "u"},
        [LOG_WITH_TIME_MILLIS] = {"timemillis", "tm"},
        [LOG_WITH_UPTIME_MILLIS] = {"uptimemillis", "um"},
        [LOG_WITH_TIME_NANOS] = {"timenanos", "tn"},
        [LOG_WITH_UPTIME_NANOS] = {"uptimenanos", "un"},
        [LOG_WITH_HOSTNAME] = {"hostname", "hn"},
        [LOG_WITH_PID] = {"pid", "p"},
        [LOG_WITH_TID] = {"tid", "ti"},
        [LOG_WITH_LEVEL] = {"level", "l"},
        [LOG_WITH_TAGS] = {"tags", "tg"},
    };
    *decorators = 0;
    if (is(list, "none"))
        return true;
    while (list.text) {
        span name = take(&list, ",");
        log_decorator found = 0;
        while (found < LOG_DECORATORS && !is(name, names[found][0]) && !is(name, names[found][1]))
            found++;
        if (found == LOG_DECORATORS)
            return error_set("Invalid decorator " SPAN_FORMAT " in " OPTION_QUOTED
                             ": use time, utctime, uptime, timemillis, uptimemillis, timenanos, uptimenanos, hostname, "
                             "pid, tid, level and tags, or none alone.",
                             SPAN_ARGUMENTS(name), word);
        *decorators |= 1U << found;
    }
    return true;
}

static bool read_rotation(const char *word, span list, log_output_settings *output)
{
    if (output->destination != LOG_TO_FILE)
        return error_set("Only a file can be rotated: give " OPTION_QUOTED " a path, or remove " SPAN_FORMAT ".", word,
                         SPAN_ARGUMENTS(list));
    while (list.text) {
        span value = take(&list, ",");
        span name = take(&value, "=");
        bool is_count = is(name, "filecount");
        if (!is_count && !is(name, "filesize"))
            return error_set("Invalid output option " SPAN_FORMAT " in " OPTION_QUOTED ": use filecount and filesize.",
                             SPAN_ARGUMENTS(name), word);
        char text[OPTION_WORD_BYTES];
        *(char *)mempcpy(text, value.text ? value.text : "", value.length) = '\0';
        if (!option_read_value(&option_table[is_count ? OPTION_NumberOfGCLogFiles : OPTION_GCLogFileSize], word, text,
                               is_count ? &output->rotation.files : &output->rotation.bytes))
            return false;
    }
    return true;
}

static bool copy_path(char to[LOG_PATH_BYTES], const char *word, span path)
{
    if (!path.length || path.length >= LOG_PATH_BYTES)
        return error_set("The option " OPTION_QUOTED " needs a path of 1 to %d bytes.", word, LOG_PATH_BYTES - 1);
    memset(mempcpy(to, path.text, path.length), 0, LOG_PATH_BYTES - path.length);
    return true;
}

/* Finds or adds the output. On failure sets the last error and returns NULL. */
static log_output_settings *output_named(log_settings *log, const char *word, span name)
{
    log_output_settings wanted = {.destination = LOG_TO_STDOUT,
                                  .decorators = DEFAULT_DECORATORS,
                                  .rotation = {LOG_USUAL_FILES, LOG_USUAL_FILE_BYTES}};
    memset(wanted.levels, NOT_NAMED, sizeof wanted.levels);
    if (is(name, "stderr")) {
        wanted.destination = LOG_TO_STDERR;
    } else if (name.length && !is(name, "stdout")) {
        span path = name;
        wanted.destination = LOG_TO_FILE;
        bool has_prefix = is(take(&path, "="), "file") && path.text;
        if (!copy_path(wanted.path, word, has_prefix ? path : name))
            return NULL;
    }
    for (log_output_settings *each = log->outputs; each < log->outputs + log->count; each++)
        if (each->destination == wanted.destination && strcmp(each->path, wanted.path) == 0)
            return each;
    if (log->count == LOG_OUTPUTS) {
        error_set("The option " OPTION_QUOTED " passes the limit of %d log outputs.", word, LOG_OUTPUTS);
        return NULL;
    }
    log->outputs[log->count] = wanted;
    return &log->outputs[log->count++];
}

static void disable(option_draft *draft)
{
    draft->log = (log_settings){0};
    draft->verbose = false;
    draft->gc_log_path[0] = '\0';
    for (option_id id = 0; id < OPTION_ROWS; id++)
        if (option_table[id].replacement)
            option_forget(draft, id);
}

bool option_read_log(option_draft *draft, const char *word, const char *text)
{
    span rest = span_of(text);
    if (is(rest, "disable")) {
        disable(draft);
        return true;
    }
    if (is(rest, "async")) /* as it always is */
        return true;
    span selectors = take(&rest, ":");
    span name = take(&rest, ":");
    span decorators = take(&rest, ":");
    log_output_settings *output = output_named(&draft->log, word, name);
    return output && read_selectors(draft, word, selectors.length ? selectors : span_of("all"), output->levels) &&
           (!decorators.length || read_decorators(word, decorators, &output->decorators)) &&
           (!rest.length || read_rotation(word, rest, output));
}

bool option_read_gc_log(option_draft *draft, const char *word, const char *path)
{
    return copy_path(draft->gc_log_path, word, span_of(path));
}

/* The old flags share one output, wherever they stand, and give way to a selector that names the same tag set. */
static bool apply_old_flags(option_draft *draft)
{
    uint8_t levels[LOG_TAG_SETS] = {0};
    if (draft->values[OPTION_PrintGCDetails])
        read_selectors(draft, "", span_of("gc*"), levels);
    if (draft->values[OPTION_PrintGC] || draft->verbose || *draft->gc_log_path)
        levels[LOG_GC] = LOG_INFO;
    if (draft->values[OPTION_PrintTenuringDistribution])
        levels[LOG_GC_AGE] = LOG_TRACE;
    if (draft->values[OPTION_PrintGCApplicationStoppedTime])
        levels[LOG_SAFEPOINT] = LOG_INFO;
    if (!levels[LOG_GC] && !levels[LOG_GC_AGE] && !levels[LOG_SAFEPOINT] && !draft->values[OPTION_PrintGCDateStamps])
        return true;

    log_output_settings *output =
        output_named(&draft->log, *draft->gc_log_path ? "-Xloggc" : "-verbose:gc", span_of(draft->gc_log_path));
    if (!output)
        return false;
    for (log_tags set = 0; set < LOG_TAG_SETS; set++)
        if (output->levels[set] == NOT_NAMED)
            output->levels[set] = levels[set];
    if (draft->values[OPTION_PrintGCDateStamps])
        output->decorators |= 1U << LOG_WITH_TIME;
    if (draft->sources[OPTION_NumberOfGCLogFiles] != FROM_DEFAULT)
        output->rotation.files = draft->values[OPTION_NumberOfGCLogFiles];
    if (draft->sources[OPTION_GCLogFileSize] != FROM_DEFAULT)
        output->rotation.bytes = draft->values[OPTION_GCLogFileSize];
    if (!draft->values[OPTION_UseGCLogFileRotation])
        output->rotation.bytes = 0;
    return true;
}

static void warn_of_old_flags(const option_draft *draft)
{
    if (*draft->gc_log_path)
        error_warn("-Xloggc is deprecated: use -Xlog:gc:file=%.300s.", draft->gc_log_path);
    for (option_id id = 0; id < OPTION_ROWS; id++)
        if (option_table[id].replacement && draft->sources[id] != FROM_DEFAULT)
            error_warn("%s is deprecated: use %s.", option_name(id), option_table[id].replacement);
}

bool option_complete_log(option_draft *draft)
{
    if (!apply_old_flags(draft))
        return false;
    if (draft->warns)
        warn_of_old_flags(draft);
    log_settings *log = &draft->log;
    unsigned kept = 0;
    for (log_output_settings *each = log->outputs; each < log->outputs + log->count; each++) {
        bool takes_lines = false;
        for (log_tags set = 0; set < LOG_TAG_SETS; set++) {
            if (each->levels[set] == NOT_NAMED)
                each->levels[set] = LOG_OFF;
            takes_lines |= each->levels[set] != LOG_OFF;
        }
        if (takes_lines)
            memmove(&log->outputs[kept++], each, sizeof *each);
    }
    log->count = kept;
    return true;
}
