/* Steering a running lull. */
#include "collectors/control/requests.h"
#include "collectors/control/startup.h"
#include "collectors/phases/limits.h"
#include "runtime/core/visit.h"
#include "runtime/references/entries.h"
#include "support/log/log.h"
#include "support/options/options.h"

void lull_collect(void)
{
    KEEP_ERRNO;
    VISIT_ATTACHED(gc);
    mutator *self = mutator_current() ? runtime_enter("collect") : NULL;
    if (self && load_relaxed(gc->lacks_threads))
        safe_call(self, collector_restart_threads, gc);
    if (self && safe_call(self, request_explicit_collection, gc) && load_relaxed(gc->direct.bytes)) {
        entries_reap_all(gc, self);
        entries_free_buffers(gc, self);
    }
}

static void *change_option(void *text)
{
    collector *gc = instance_lock();
    bool good = false;
    if (!gc) {
        error_set("lull is not running: call lull_init before lull_set_option.");
    } else {
        /* Opening a file can take long, so the world's lock is taken only afterwards. */
        static options changed;
        changed = gc->options;
        good = options_change(&changed, text) && log_open(&changed.log);
        if (good) {
            world_lock(&gc->world);
            gc->options.max_pause_millis = changed.max_pause_millis;
            gc->options.pause_interval_millis = changed.pause_interval_millis;
            gc->options.log = changed.log;
            limits_renew(gc);
            world_unlock(&gc->world);
        }
    }
    instance_unlock();
    return good ? gc : NULL;
}

int lull_set_option(const char *option)
{
    KEEP_ERRNO;
    return runtime_call_unstoppable(change_option, (void *)option) ? 0 : -1;
}
