/* The choice of collector, and the options that it has no use for. */
#include "support/error.h"
#include "support/options/draft.h"

const char *option_collector_name(collector_kind collector)
{
    static const char *const names[] = {[COLLECTOR_G1] = "G1",
                                        [COLLECTOR_CMS] = "CMS",
                                        [COLLECTOR_PARALLEL] = "Parallel",
                                        [COLLECTOR_PARNEW] = "ParNew",
                                        [COLLECTOR_SERIAL] = "Serial"};
    return names[collector];
}

static bool switched_off(const option_draft *draft, option_id id)
{
    return draft->sources[id] != FROM_DEFAULT && !draft->values[id];
}

bool option_choose_collector(option_draft *draft)
{
    const option_row *chosen = NULL;
    for (option_id id = 0; id < OPTION_ROWS; id++) {
        const option_row *row = &option_table[id];
        bool young_half_of_cms = id == OPTION_UseParNewGC && draft->values[OPTION_UseConcMarkSweepGC];
        if (!row->selects || !draft->values[id] || young_half_of_cms)
            continue;
        if (chosen && chosen->selects != row->selects)
            return error_set("Multiple garbage collectors selected: -XX:+%s conflicts with -XX:+%s. Keep one of them.",
                             chosen->name, row->name);
        chosen = row;
    }
    if (chosen)
        draft->collector = (collector_kind)__builtin_ctz(chosen->selects);
    else if (draft->collector == COLLECTOR_G1 && switched_off(draft, OPTION_UseG1GC))
        return error_set("Garbage collector not selected: -XX:-UseG1GC switches off the default. Choose another, such "
                         "as -XX:+UseParallelGC.");
    if (draft->values[OPTION_UseParallelOldGC] && switched_off(draft, OPTION_UseParallelGC))
        return error_set("-XX:+UseParallelOldGC conflicts with -XX:-UseParallelGC. Keep one of them.");

    draft->values[OPTION_UseG1GC] = draft->collector == COLLECTOR_G1;
    draft->values[OPTION_UseParallelGC] = draft->collector == COLLECTOR_PARALLEL;
    draft->values[OPTION_UseParNewGC] = (draft->collector == COLLECTOR_CMS || draft->collector == COLLECTOR_PARNEW) &&
                                        !switched_off(draft, OPTION_UseParNewGC);
    draft->values[OPTION_UseParallelOldGC] =
        draft->collector == COLLECTOR_PARALLEL && !switched_off(draft, OPTION_UseParallelOldGC);
    return true;
}

void option_drop_unused(option_draft *draft)
{
    for (option_id id = 0; id < OPTION_ROWS; id++) {
        const option_row *row = &option_table[id];
        if (draft->sources[id] == FROM_DEFAULT || (row->used_by & 1U << draft->collector && !row->needless))
            continue;
        if (draft->warns && row->needless)
            error_warn("%s is ignored: %s.", option_name(id), row->needless);
        else if (draft->warns)
            error_warn("%s is ignored: the %s collector does not use it.", option_name(id),
                       option_collector_name(draft->collector));
        option_forget(draft, id);
    }
}
