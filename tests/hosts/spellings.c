/* The short spellings, in C and in C++, while objects move. Prints what fails. */
#include <errno.h>
#include <lull.h>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

enum { COUNT = 12 };

struct link {
    LULL_REF(struct link) next;
    LULL_REF(char) name;
    int key;
};
LULL_TYPE(struct link, next, name);

typedef struct span {
    size_t length;
    LULL_REF(char) text;
} span;
LULL_TYPE(span, text);

typedef struct entry {
    span key, values[2];
} entry;
LULL_TYPE(entry, LULL_EMBED(span, key), LULL_EMBED(span, values));

typedef struct table {
    LULL_REF(char) title;
    entry rows[COUNT];
    LULL_REF(char) notes[];
} table;
LULL_TYPE_REFS(table, notes, title, LULL_EMBED(entry, rows));

typedef struct __attribute__((aligned(64))) counter {
    LULL_REF(char) name;
} counter;
LULL_TYPE(counter, name);

union either {
    LULL_REF(span) one;
    LULL_REF(entry) other;
};
LULL_TYPE(union either, one, other);

static bool says(const char *text, const char *word, int number)
{
    return strcmp(text, lull_asprintf("%s %d", word, number)) == 0;
}

static void fill_and_read(table *rows)
{
    for (int i = 0; i < COUNT; i++) {
        LULL_SET(rows, rows[i].key.text, lull_asprintf("key %d", i));
        LULL_SET(rows, rows[i].values[1].text, lull_asprintf("value %d", i));
        LULL_SET(rows, notes[i], lull_asprintf("note %d", i));
    }
    LULL_COPY(entry, &rows->rows[0], &rows->rows[1], 1);
    lull_collect();
    for (int i = 0; i < COUNT; i++) {
        EXPECT(says(LULL_GET(rows, rows[i].key.text), "key", i ? i : 1));
        EXPECT(says(LULL_GET(rows, rows[i].values[1].text), "value", i ? i : 1));
        EXPECT(says(LULL_GET(rows, notes[i]), "note", i));
    }
}

static void embedded_types_and_tails(void)
{
    fill_and_read(LULL_NEW_SIZED(table, COUNT * sizeof(char *)));
    table *fixed = LULL_NEW_FIXED_SIZED(table, COUNT * sizeof(char *));
    EXPECT(lull_space_of(fixed) == LULL_SPACE_OLD && lull_size_of(fixed) >= sizeof(table) + COUNT * sizeof(char *));
    fill_and_read(fixed);
    EXPECT(LULL_NEW(union either));
}

static void links(void)
{
    struct link *sorted = NULL;
    for (int i = 0; i < COUNT; i++) {
        struct link *fresh = LULL_NEW(struct link);
        fresh->key = i * 5 % COUNT;
        LULL_SET(fresh, name, lull_asprintf("link %d", fresh->key));
        LULL_LINK(struct link) place = &sorted;
        while (LULL_LOAD(place) && LULL_LOAD(place)->key < fresh->key)
            place = LULL_LINK_TO(LULL_LOAD(place), next);
        LULL_SET(fresh, next, LULL_LOAD(place));
        LULL_STORE(place, fresh);
    }
    for (int i = 0; i < COUNT; i++, sorted = LULL_GET(sorted, next))
        EXPECT(says(LULL_GET(sorted, name), "link", i));
    EXPECT(!sorted);
}

static int by_first_digit(const void *first, const void *second, void *calls)
{
    ++*(int *)calls;
    return *lull_strdup((const char *)first) - *(const char *)second;
}

static void arrays(void)
{
    lull_array *array = NULL;
    for (size_t i = 0; i < 7; i++) {
        array = lull_array_resize(array, i + 2);
        lull_array_set(array, i, lull_asprintf("%zu%c", (7 - i) % 3, (char)('a' + i)));
    }
    int calls = 0;
    EXPECT(lull_array_sort(array, 7, by_first_digit, &calls) == 0 && calls >= 6 && !lull_array_get(array, 7));
    const char *const wanted[] = {"0b", "0e", "1a", "1d", "1g", "2c", "2f"};
    array = lull_array_resize(array, 7);
    for (size_t i = 0; i < lull_array_length(array); i++)
        EXPECT(strcmp((const char *)lull_array_get(array, i), wanted[i]) == 0);
    for (int width = 126; width < 131; width++)
        EXPECT(strlen(lull_asprintf("%*d", width, 1)) == (size_t)width);
}

static void alignment(void)
{
    lull_array *all = lull_array_new(COUNT);
    for (int i = 0; i < COUNT; i++) {
        counter *each = i % 2   ? LULL_NEW_SIZED(counter, 8 * (size_t)i)
                        : i % 4 ? LULL_NEW_PERMANENT(counter)
                                : LULL_NEW(counter);
        LULL_SET(each, name, lull_asprintf("counter %d", i));
        lull_array_set(all, (size_t)i, each);
    }
    lull_collect();
    for (int i = 0; i < COUNT; i++) {
        void *each = lull_array_get(all, (size_t)i);
        EXPECT((uintptr_t)each % 64 == 0 && says(LULL_GET((counter *)each, name), "counter", i));
    }
    EXPECT(!LULL_NEW_SIZED(counter, 40000) && errno == EINVAL);
}

#ifdef __cplusplus
namespace shop
{
struct item {
    LULL_REF(char) name;
};
LULL_TYPE(item, name);
struct basket {
    item items[2];
};
} // namespace shop
LULL_TYPE(shop::basket, LULL_EMBED(shop::item, items));

namespace store
{
struct item {
    const long price;
    LULL_REF(char) name;
};
LULL_TYPE(item, name);
} // namespace store

static lull::handle<shop::basket> baskets[COUNT];

static void namespaces_and_handles()
{
    for (int i = 0; i < COUNT; i++) {
        lull::handle<shop::basket> made = LULL_NEW(shop::basket), copy = made;
        LULL_SET(made.get(), items[1].name, lull_asprintf("item %d", i));
        made = nullptr;
        baskets[i] = static_cast<lull::handle<shop::basket> &&>(copy);
        EXPECT(!made && !copy && baskets[i] != made);
    }
    store::item *other = LULL_NEW(store::item);
    LULL_SET(other, name, lull_asprintf("other %d", 1));
    EXPECT(LULL_NEW(shop::item));
    lull_collect();
    for (int i = 0; i < COUNT; i++)
        EXPECT(says(LULL_GET(&*baskets[i], items[1].name), "item", i));
    EXPECT(says(LULL_GET(other, name), "other", 1));
}
#endif

int main(void)
{
    EXPECT(lull_init("-Xmx32m -XX:+UseSerialGC -XX:+VerifyAll -XX:StressGCInterval=5") == 0);
    embedded_types_and_tails();
    links();
    arrays();
    alignment();
#ifdef __cplusplus
    namespaces_and_handles();
#endif
    return 0;
}
