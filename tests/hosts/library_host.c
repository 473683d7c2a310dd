/* A host that knows nothing of lull, and uses two libraries that do. They are plugins, or, if the program is linked
 * with them, loaded already. */
#include "library.h"

#include <assert.h>
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <semaphore.h>

enum { MEBIBYTE = 1 << 20 };

static const library *first, *second;
static sem_t loaded;

static void *load(const char *path, const char *name, const library **calls)
{
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin || !(*calls = dlsym(plugin, name)))
        errx(1, "%s", dlerror());
    return plugin;
}

static void *work_once_loaded(void *unused)
{
    sem_wait(&loaded);
    first->work(unused);
    return second->work(unused);
}

static void load_use_and_unload(void)
{
    pthread_t older_than_the_plugins;
    pthread_create(&older_than_the_plugins, NULL, work_once_loaded, NULL);
    void *first_plugin = load("./libfirst.so", "first_library", &first);
    first->start("-Xmx16m -Xmn512k");
    void *second_plugin = load("./libsecond.so", "second_library", &second);
    second->start("-Xmx32m");
    assert(second->heap_bytes() == 16 * MEBIBYTE);
    sem_post(&loaded);
    first->work(NULL);
    pthread_join(older_than_the_plugins, NULL);

    /* The first one's dead objects outlive its code and its descriptors. */
    first->stop();
    dlclose(first_plugin);
    second->work(NULL);
    second->stop();
    assert(second->heap_bytes() == 0);
    dlclose(second_plugin);
}

int main(void)
{
    sem_init(&loaded, 0, 0);
    load_use_and_unload();
    load_use_and_unload();

    /* A plugin may also be unloaded while lull's threads run. */
    void *plugin = load("./libfirst.so", "first_library", &first);
    first->start("-Xmx24m -Xmn512k");
    dlclose(plugin);
    load("./libsecond.so", "second_library", &second);
    second->start(NULL);
    second->work(NULL);
    assert(second->heap_bytes() == 24 * MEBIBYTE);
    return 0;
}
