/* Sorts a local array of objects under a comparator that collects. sorting_test.sh links it in many ways.
 *   -DSORT=name  calls that function, from a library that knows nothing of lull
 *   -DLACKING    defines a malloc and a dlsym that fail, for the linker's --wrap */
#include <lull.h>
#include <lull/libc.h>

#ifdef SORT
__typeof__(qsort) SORT;
#else
#define SORT qsort
#endif

enum { ROWS = 1000, KEYS = 37 };

typedef struct row {
    long key, serial;
} row;
LULL_TYPE(row);

static long refusals;
/* libc moves elements between comparisons. A sort by address moves none until the last is over. */
static row **array;
static long early_moves;

#ifdef LACKING
void *__wrap_malloc(size_t bytes), *__wrap_dlsym(void *library, const char *name);
__attribute__((weak)) void *__real_dlsym(void *library, const char *name);

void *__wrap_malloc(size_t bytes)
{
    (void)bytes;
    return refusals++, NULL;
}

void *__wrap_dlsym(void *library, const char *name)
{
    if (strncmp(name, "qsort", 5) != 0) /* as with a static libc, whose other calls come through --wrap */
        return __real_dlsym(library, name);
    return refusals++, NULL;
}
#endif

static int by_key(const void *first, const void *second)
{
    static long comparisons;
    if (++comparisons % 500 == 0)
        lull_collect();
    early_moves += (*(row *const *)first)->serial != (row *const *)first - array;
    long one = (*(row *const *)first)->key, other = (*(row *const *)second)->key;
    return (one > other) - (one < other);
}

static int by_first_letter(const void *first, const void *second)
{
    return *(const char *)first - *(const char *)second;
}

int sort_rows(void);

int sort_rows(void)
{
    char words[] = "c1 a1 b1 a2 c2 ";
    SORT(words, 5, 3, by_first_letter);
    if (lull_init("-Xmx16m -XX:+UseSerialGC -XX:+StressGC") != 0)
        return 1;
    row *rows[ROWS];
    for (long i = 0; i < ROWS; i++) {
        rows[i] = LULL_NEW(row);
        *rows[i] = (row){i * i % KEYS, i};
    }
    array = rows;
    SORT(rows, ROWS, sizeof *rows, by_key);
    array = NULL;
    int right = 0;
    for (int i = 0; i < ROWS; i++)
        right += rows[i]->serial >= 0 && rows[i]->serial < ROWS &&
                 rows[i]->key == rows[i]->serial * rows[i]->serial % KEYS &&
                 (!i || rows[i - 1]->key * ROWS + rows[i - 1]->serial < rows[i]->key * ROWS + rows[i]->serial);
    printf("%s%d rows%s%s\n", words, right, early_moves ? "" : " by address", refusals ? ", refused" : "");
    return 0;
}
