/* This compiles as it stands. -DMISTAKE=n puts in one line that must not. */
#include <lull.h>

#ifndef MISTAKE
#define MISTAKE 0
#endif

typedef struct other {
    long number;
} other;
LULL_TYPE(other);

typedef struct node node;
struct node {
    LULL_REF(node) next;
    LULL_REF(node) children[2];
    node *plain, *plains[2];
    long number;
};

#if MISTAKE == 1 /* LULL_TYPE lists a plain pointer */
LULL_TYPE(node, plain, children);
#elif MISTAKE == 2 /* LULL_TYPE lists an integer */
LULL_TYPE(node, number, children);
#elif MISTAKE == 3 /* LULL_TYPE lists an array of plain pointers */
LULL_TYPE(node, next, plains);
#else
LULL_TYPE(node, next, children);
#endif

typedef struct entry {
    LULL_REF(node) value;
} entry;
LULL_TYPE(entry, value);

typedef struct table {
    size_t length;
    entry entries[];
} table;

#if MISTAKE == 4 /* LULL_TYPE_TAIL names the wrong element type */
LULL_TYPE_TAIL(table, entries, other);
#else
LULL_TYPE_TAIL(table, entries, entry);
#endif

struct pair {
    entry halves[2];
    long numbers[];
};

#if MISTAKE == 26 /* LULL_EMBED names the wrong type */
LULL_TYPE(struct pair, LULL_EMBED(other, halves));
#elif MISTAKE == 27 /* LULL_TYPE_REFS names a plain tail */
LULL_TYPE_REFS(struct pair, numbers);
#else
LULL_TYPE(struct pair, LULL_EMBED(entry, halves));
#endif

#ifdef __cplusplus
struct lively {
#if MISTAKE == 28 /* a type in C++ has a constructor */
    lively();
#elif MISTAKE == 29 /* a type in C++ has a destructor */
    ~lively();
#elif MISTAKE == 30 /* a type in C++ has a default member value */
    int number = 1;
#endif
};
LULL_TYPE(lively);
#endif

typedef struct aligned {
#if MISTAKE == 5 /* a type needs an alignment above 64 */
    long number __attribute__((aligned(128)));
#else
    long number __attribute__((aligned(16)));
#endif
} aligned;
LULL_TYPE(aligned);

long takes_integer(long number);
long takes_double(double number);
__attribute__((warn_unused_result)) long must_be_checked(void);
long takes_pointer(const node *object);

void use(node *a, node *b, const node *constant, other *wrong)
{
    (void)constant, (void)wrong;
#if MISTAKE == 6 /* a pointer is assigned to a reference */
    a->next = b;
#elif MISTAKE == 7  /* a reference is assigned to a reference */
    a->next = b->next;
#elif MISTAKE == 8  /* a struct with references is assigned */
    *a = *b;
#elif MISTAKE == 9  /* a reference is read directly */
    b = a->next;
#elif MISTAKE == 10 /* LULL_SET stores the wrong type */
    LULL_SET(a, next, wrong);
#elif MISTAKE == 11 /* LULL_SET stores an integer */
    LULL_SET(a, next, b->number);
#elif MISTAKE == 12 /* LULL_SET names a plain field */
    LULL_SET(a, plain, b);
#elif MISTAKE == 13 /* LULL_SET changes a const object */
    LULL_SET(constant, next, b);
#elif MISTAKE == 14 /* LULL_GET names a plain field */
    b = LULL_GET(a, plain);
#elif MISTAKE == 15 /* LULL_CAS expects the wrong type */
    LULL_CAS(a, next, wrong, b);
#elif MISTAKE == 16 /* LULL_CAS stores the wrong type */
    LULL_CAS(a, next, b, wrong);
#elif MISTAKE == 17 /* LULL_EXCHANGE stores the wrong type */
    LULL_EXCHANGE(a, next, wrong);
#elif MISTAKE == 18 /* LULL_COPY copies from the wrong type */
    LULL_COPY(node, a, wrong, 1);
#elif MISTAKE == 19 /* LULL_COPY copies to the wrong type */
    LULL_COPY(node, wrong, b, 1);
#elif MISTAKE == 20 /* LULL_NEW names a type without LULL_TYPE */
    (void)LULL_NEW(div_t);
#elif MISTAKE == 21 /* LULL_BLOCKING passes a pointer for a floating-point number */
    LULL_BLOCKING(takes_double, a);
#elif MISTAKE == 22 /* LULL_BLOCKING passes too few arguments */
    LULL_BLOCKING(takes_integer);
#elif MISTAKE == 23 /* LULL_BLOCKING in C returns a struct */
    LULL_BLOCKING(ldiv, 1, 2);
#elif MISTAKE == 24 /* LULL_BLOCKING in C returns a long double */
    LULL_BLOCKING(strtold, "1", NULL);
#elif MISTAKE == 25 /* LULL_MANAGED in C passes a large struct */
    long takes_node(node whole);
    LULL_MANAGED(takes_node, *a);
#elif MISTAKE == 31 /* LULL_STORE stores the wrong type */
    LULL_STORE(LULL_LINK_TO(a, next), wrong);
#elif MISTAKE == 32 /* a link is assigned through */
    *LULL_LINK_TO(a, next) = b;
#elif MISTAKE == 33 /* LULL_NEW names another type than its LULL_TYPE does */
    typedef long other;
    (void)LULL_NEW(other);
#else
    LULL_STORE(LULL_LINK_TO(a, next), LULL_LOAD(&b));
    a->plain = b;
    *wrong = *LULL_NEW(other);
    LULL_SET(a, next, b);
    LULL_SET(a, children[1], LULL_GET(constant, next));
    LULL_SET(a, next, NULL);
    LULL_CAS(a, next, b, a);
    LULL_EXCHANGE(a, next, b);
    LULL_COPY(node, a, constant, 1);
    LULL_COPY(node, a, NULL, 1);
    LULL_BLOCKING(takes_integer, 1);
    LULL_BLOCKING(takes_double, LULL_MANAGED(takes_pointer, 0));
    LULL_BLOCKING(takes_pointer, NULL);
    LULL_BLOCKING(printf, "text");
    LULL_BLOCKING(must_be_checked);
    LULL_BLOCKING(free, wrong);
#endif
}
