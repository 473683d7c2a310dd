/* Threads, their stacks, and the allocator lock. lull stops and scans a thread whether or not it is registered. */
#include "layer.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>

EXPORTED char *GC_stackbottom; /* the first thread's */
static __thread char *own_bottom;
static __thread char **bottom; /* one of those two, and the thread's handle; null unless it is registered */

EXPORTED int GC_get_stack_base(stack_base *base)
{
    pthread_attr_t attributes;
    void *low;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return UNIMPLEMENTED;
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
    base->bottom = (char *)low + bytes;
    return SUCCESS;
}

static void register_thread(char **variable, void *cold_end)
{
    stack_base base = {cold_end};
    if (!cold_end && GC_get_stack_base(&base) != SUCCESS)
        base.bottom = __builtin_frame_address(0);
    *variable = base.bottom;
    lull()->enter_thread(bottom = variable);
}

void register_first_thread(void)
{
    register_thread(&GC_stackbottom, GC_stackbottom);
}

EXPORTED int GC_register_my_thread(const stack_base *base)
{
    lull();
    if (bottom)
        return DUPLICATE;
    register_thread(&own_bottom, base->bottom);
    return SUCCESS;
}

EXPORTED int GC_unregister_my_thread(void)
{
    bottom = NULL;
    return SUCCESS;
}

EXPORTED int GC_thread_is_registered(void)
{
    return bottom != NULL;
}

EXPORTED void GC_allow_register_threads(void)
{
    lull();
}

EXPORTED void *GC_get_my_stackbottom(stack_base *base)
{
    LOCKED;
    if (!bottom)
        register_thread(&own_bottom, NULL);
    base->bottom = *bottom;
    return bottom;
}

EXPORTED void GC_set_stackbottom(void *thread, const stack_base *base)
{
    if (started && !thread && !bottom)
        register_thread(&own_bottom, NULL);
    *(thread ? (char **)thread : bottom ? bottom : &GC_stackbottom) = base->bottom;
}

EXPORTED void *GC_call_with_stack_base(void *(*call)(stack_base *base, void *argument), void *argument)
{
    stack_base base = {&base};
    void *result = call(&base, argument);
    lull_keep_alive(&base); /* the call's frame must lie below this one */
    return result;
}

EXPORTED void *GC_do_blocking(void *(*call)(void *), void *argument)
{
    return lull_call_blocking(call, argument);
}

EXPORTED void *GC_call_with_gc_active(void *(*call)(void *), void *argument)
{
    lull();
    return lull_call_managed(call, argument);
}

/* The lock. Its holder may reveal a hidden pointer, so what a finalizer will get must have been revived. */

EXPORTED void GC_alloc_lock(void)
{
    lull()->lock();
    lull()->finish_collection();
}

EXPORTED void GC_alloc_unlock(void)
{
    lull()->unlock();
}

EXPORTED void *GC_call_with_alloc_lock(void *(*call)(void *), void *argument)
{
    LOCKED;
    lull()->finish_collection();
    return call(argument);
}

EXPORTED void GC_stop_world_external(void)
{
    GC_alloc_lock();
    lull()->stop_others();
}

EXPORTED void GC_start_world_external(void)
{
    lull()->resume_others();
    lull()->unlock();
}

EXPORTED int GC_get_suspend_signal(void)
{
    return started ? lull()->usage().stop_signal : SIGRTMIN + 6;
}

EXPORTED int GC_get_thr_restart_signal(void) __attribute__((alias("GC_get_suspend_signal")));

/* The wrappers */

typedef struct launch {
    void *(*start)(void *);
    void *argument;
} launch;

static void *run_thread(void *context)
{
    launch order = *(const launch *)context;
    GC_free(context);
    register_thread(&own_bottom, NULL);
    return order.start(order.argument);
}

EXPORTED int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                               void *argument)
{
    launch *order = lull()->allocate_scanned(sizeof *order);
    pthread_attr_t defaults; /* the process's, and not -Xss */
    if (!order || pthread_getattr_default_np(&defaults) != 0)
        return EAGAIN;
    *order = (launch){start, argument};
    int failure = lull_thread_create(thread, attributes ? attributes : &defaults, run_thread, order);
    pthread_attr_destroy(&defaults);
    return failure;
}

EXPORTED int GC_pthread_join(pthread_t thread, void **result)
{
    return lull_thread_join(thread, result);
}

EXPORTED int GC_pthread_detach(pthread_t thread)
{
    return pthread_detach(thread);
}

EXPORTED int GC_pthread_cancel(pthread_t thread)
{
    return pthread_cancel(thread);
}

EXPORTED void GC_pthread_exit(void *result)
{
    pthread_exit(result);
}

EXPORTED int GC_pthread_sigmask(int how, const sigset_t *wanted, sigset_t *before)
{
    sigset_t allowed;
    if (wanted && how != SIG_UNBLOCK) {
        allowed = *wanted;
        sigdelset(&allowed, GC_get_suspend_signal());
        sigdelset(&allowed, SIGPWR); /* see suspend.c */
        wanted = &allowed;
    }
    return pthread_sigmask(how, wanted, before);
}

EXPORTED void *GC_dlopen(const char *path, int mode)
{
    return dlopen(path, mode);
}
