#include "runtime/diagnostics/operations.h"

#include "runtime/core/visit.h"

typedef struct writing {
    const char *call;
    FILE *to;
    operation *work;
    const void *argument;
} writing;

static void *write_and_flush(void *context)
{
    const writing *job = context;
    collector *gc = runtime_collector();
    bool good = gc ? job->to || error_set("%s needs a stream to write to, not NULL.", job->call)
                   : error_set("lull is not running: call lull_init before %s.", job->call);
    good = good && job->work(job->to, job->argument);
    if (good && (fflush(job->to) != 0 || ferror(job->to)))
        good = error_set("%s could not write all its text (%m): check the stream.", job->call);
    return good ? gc : NULL;
}

int operation_write(const char *call, FILE *to, operation *work, const void *argument)
{
    KEEP_ERRNO;
    return runtime_call_unstoppable(write_and_flush, &(writing){call, to, work, argument}) ? 0 : -1;
}

void *operation_snapshot(const char *purpose, snapshot_job *job, const void *question, size_t answer_bytes)
{
    VISIT_ATTACHED(gc);
    if (!gc || !mutator_current())
        return NULL;
    NO_CANCELLATION;
    return runtime_call_unstoppable(snapshot_take, &(snapshot_order){gc, purpose, job, question, answer_bytes});
}
