/* Builds the heap that read_dump.py expects, and dumps it to the path given. With no path, prints the metrics. */
#include <lull.h>

#include <err.h>
#include <string.h>

typedef struct item item;
struct item {
    LULL_REF(item) next;
    LULL_REF(char) names[2];
};
LULL_TYPE(item, next, names);

typedef struct pair {
    LULL_REF(item) key, value;
} pair;
LULL_TYPE(pair, key, value);

typedef struct registry {
    LULL_REF(lull_array) items;
    LULL_REF(lull_weak) weak;
    LULL_REF(lull_weak_map) notes;
    LULL_REF(lull_buffer) buffer;
    pair pairs[];
} registry;
LULL_TYPE_TAIL(registry, pairs, pair, items, weak, notes, buffer);

static item *list_of(int length)
{
    item *list = NULL;
    while (length--) {
        item *fresh = LULL_NEW(item);
        LULL_SET(fresh, next, list);
        list = fresh;
    }
    return list;
}

static char **volatile global;
static __thread void *volatile per_thread;

static void add_plain_objects(void)
{
    global = lull_calloc(3, sizeof *global);
    global[1] = (char *)memcpy(lull_malloc_bytes(20), "some plain text", 16) + 5;
    global[2] = (char *)list_of(1) + 8;
    per_thread = lull_malloc(20000);
}

int main(int count, char **words)
{
    if (lull_init("-Xmx64m -Xmn2m") != 0 || lull_thread_attach("a \"b\"\\\n\xFF\xC3\xA9") != 0)
        errx(1, "%s", lull_last_error());
    registry *all = LULL_NEW_SIZED(registry, 3 * sizeof(pair));
    lull_handle_new(all);
    LULL_SET(all, items, lull_array_new(100000));
    lull_array_set(LULL_GET(all, items), 99999, list_of(30000));
    lull_collect();
    item *named = list_of(1);
    LULL_SET(all, pairs[2].value, named);
    LULL_SET(named, names[0], lull_strdup("say \"gr\xC3\xBC\xC3\x9F\"\n</script>"));
    LULL_SET(named, names[1], memset(lull_alloc_bytes(16), 0xFE, 16));
    LULL_SET(all, weak, lull_weak_new(named));
    LULL_SET(all, notes, lull_weak_map_new());
    lull_weak_map_set(LULL_GET(all, notes), named, memset(lull_alloc_bytes(1000), 'x', 1000));
    LULL_SET(all, buffer, lull_buffer_new(1000000));
    lull_pin(list_of(2));
    add_plain_objects();
    if ((count > 1 ? lull_heap_dump(words[1]) : lull_metrics_write(stdout)) != 0)
        errx(1, "%s", lull_last_error());
    return 0;
}
