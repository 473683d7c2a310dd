#include "support/options/options.h"

#include "support/error.h"
#include "support/options/draft.h"
#include "support/options/value.h"

#include <string.h>

static void begin(option_draft *draft, collector_kind collector, bool warns)
{
    memset(draft, 0, sizeof *draft);
    draft->collector = collector;
    draft->warns = warns;
    for (option_id id = 0; id < OPTION_ROWS; id++)
        option_forget(draft, id);
}

static bool work_out(option_draft *draft, const char *program, const char *environment, const machine_facts *machine)
{
    if (!option_read(draft, program, FROM_PROGRAM) || !option_read(draft, environment, FROM_OPERATOR) ||
        !option_check_known(draft))
        return false;
    if (!option_choose_collector(draft))
        return false;
    option_drop_unused(draft);
    return option_complete(draft, machine) && option_complete_log(draft);
}

bool options_parse(options *result, const char *program, const char *environment, const machine_facts *machine)
{
    option_draft draft;
    for (int warns = 0; warns <= 1; warns++) {
        begin(&draft, COLLECTOR_G1, warns);
        if (!work_out(&draft, program, environment, machine))
            return false;
    }
    if (draft.values[OPTION_PrintFlagsFinal])
        option_list(&draft);
    memset(result, 0, sizeof *result);
    result->collector = draft.collector;
    result->log = draft.log;
    stpcpy(result->heap_dump_path, draft.heap_dump_path);
    result->max_heap_given = draft.sources[OPTION_MaxHeapSize] != FROM_DEFAULT;
    result->initial_heap_given = draft.sources[OPTION_InitialHeapSize] != FROM_DEFAULT ||
                                 draft.sources[OPTION_InitialRAMPercentage] != FROM_DEFAULT;
    result->periodic_interval_given = draft.sources[OPTION_G1PeriodicGCInterval] != FROM_DEFAULT;
    result->new_ratio_given = draft.sources[OPTION_NewRatio] != FROM_DEFAULT;
    result->survivor_ratio_given = draft.sources[OPTION_SurvivorRatio] != FROM_DEFAULT;
    result->max_tenuring_threshold_given = draft.sources[OPTION_MaxTenuringThreshold] != FROM_DEFAULT;
    result->initiating_heap_percent_given = draft.sources[OPTION_InitiatingHeapOccupancyPercent] != FROM_DEFAULT;
    for (option_id id = 0; id < OPTION_ROWS; id++)
        if (option_table[id].has_field)
            option_store(result, id, draft.values[id]);
    result->young_bytes = result->min_young_bytes == result->max_young_bytes ? result->min_young_bytes : 0;
    return true;
}

/* Whether every output of `asked` is in `current`, just as it was asked for. */
static bool log_in_force(const log_settings *asked, const log_settings *current)
{
    unsigned found = 0;
    for (const log_output_settings *one = asked->outputs; one < asked->outputs + asked->count; one++)
        for (const log_output_settings *other = current->outputs; other < current->outputs + current->count; other++)
            found += one->destination == other->destination && strcmp(one->path, other->path) == 0 &&
                     one->decorators == other->decorators && one->rotation.files == other->rotation.files &&
                     one->rotation.bytes == other->rotation.bytes &&
                     !memcmp(one->levels, other->levels, sizeof one->levels);
    return asked->count ? found == asked->count : !current->count;
}

bool options_compare(const options *current, const char *program, const char *environment, const machine_facts *machine)
{
    option_draft draft;
    begin(&draft, current->collector, false);
    if (!work_out(&draft, program, environment, machine))
        return false;
    bool same_collector = draft.collector == current->collector;
    if (!same_collector)
        error_warn("lull is already running with the %s collector: the choice of %s is ignored.",
                   option_collector_name(current->collector), option_collector_name(draft.collector));
    for (option_id id = 0; id < OPTION_ROWS; id++) {
        const option_row *row = &option_table[id];
        if (draft.sources[id] == FROM_DEFAULT || !row->has_field || (row->selects && !same_collector))
            continue;
        uint64_t in_force = option_load(current, id);
        if (draft.values[id] != in_force)
            error_warn("lull is already running with %s set to %s: the value %s is ignored.", option_name(id),
                       option_print(row->kind, in_force).text, option_print(row->kind, draft.values[id]).text);
    }
    if (*draft.heap_dump_path && strcmp(draft.heap_dump_path, current->heap_dump_path) != 0)
        error_warn("lull is already running with another HeapDumpPath: '%s' is ignored.", draft.heap_dump_path);
    if (draft.log_given && !log_in_force(&draft.log, &current->log))
        error_warn("lull is already running with another log: -Xlog is ignored. lull_set_option changes it.");
    return true;
}

bool options_change(options *current, const char *text)
{
    if (!text)
        return error_set("There is no option to set: give one such as -XX:MaxGCPauseMillis=5.");
    option_draft draft;
    for (int warns = 0; warns <= 1; warns++) {
        begin(&draft, current->collector, warns);
        draft.log = current->log;
        for (option_id id = 0; id < OPTION_ROWS; id++)
            if (option_table[id].changeable && option_table[id].has_field)
                draft.values[id] = option_load(current, id);
        if (!option_read(&draft, text, FROM_RUNNING_PROGRAM) || !option_check_known(&draft))
            return false;
        option_drop_unused(&draft);
        if (!option_check_pause_interval(&draft) || !option_complete_log(&draft))
            return false;
    }
    current->log = draft.log;
    for (option_id id = 0; id < OPTION_ROWS; id++)
        if (option_table[id].changeable && option_table[id].has_field)
            option_store(current, id, draft.values[id]);
    return true;
}
