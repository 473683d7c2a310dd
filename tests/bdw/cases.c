#include "cases.h"

enum { MOST_CASES = 64 };

static struct {
    const char *name;
    void (*run)(void);
} cases[MOST_CASES];
static size_t case_count;

void add_case(const char *name, void (*run)(void))
{
    REQUIRE(case_count < MOST_CASES);
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

cell *new_list(uintptr_t length)
{
    cell *list = NULL;
    for (uintptr_t value = 1; value <= length; value++) {
        cell *first = GC_NEW(cell);
        *first = (cell){list, value};
        list = first;
    }
    return list;
}

bool is_whole(const cell *list, uintptr_t length)
{
    for (; length && list && list->value == length; length--)
        list = list->next;
    return !length && !list;
}

static void make_garbage(size_t count)
{
    for (size_t i = 0; i < count; i++)
        memset(i % 4 ? GC_malloc(sizeof(cell)) : GC_malloc_atomic(sizeof(cell)), 0x55, sizeof(cell));
}

void churn(unsigned collections)
{
    for (GC_word last = GC_get_gc_no() + collections; GC_get_gc_no() < last;)
        make_garbage(MANY);
}

void collect(void)
{
    GC_gcollect();
    GC_invoke_finalizers();
    GC_disable();
    make_garbage((size_t)20 * MANY);
    GC_enable();
}

int main(int count, char **arguments)
{
    for (size_t i = 0; i < case_count; i++) {
        if (count == 1) {
            puts(cases[i].name);
        } else if (strcmp(arguments[1], cases[i].name) == 0) {
            GC_INIT();
            cases[i].run();
            return 0;
        }
    }
    return count != 1;
}
