/* Tight loops, where the flags against disguised pointers cost most: `kernels NAME`, for costs.sh. */
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

enum { SIDE = 128, LENGTH = SIDE * SIDE, ROUNDS = 100 };

static int first[LENGTH], second[LENGTH], result[LENGTH];

APART static void add(const int *a, const int *b, int *c, int side)
{
    for (int round = 0; round < ROUNDS * 10; round++)
        for (int i = 0; i < side * side; i++)
            c[i] += a[i] + b[i];
}

APART static void hash(const int *a, const int *b, int *c, int side)
{
    unsigned sum = (unsigned)*b;
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < side * side; i++)
            sum = (sum ^ (unsigned)a[i]) * 16777619u;
    *c = (int)(sum >> 1);
}

APART static void matrix(const int *a, const int *b, int *c, int side)
{
    for (int row = 0; row < side; row++)
        for (int column = 0; column < side; column++) {
            int sum = 0;
            for (int i = 0; i < side; i++)
                sum += a[row * side + i] * b[i * side + column];
            c[row * side + column] = sum;
        }
}

int main(int count, char **words)
{
    if (count != 2)
        return 2;
    for (int i = 0; i < LENGTH; i++)
        first[i] = i % 7, second[i] = i % 5;
    void (*volatile kernel)(const int *, const int *, int *, int) = add;
    if (strcmp(words[1], "add") != 0)
        kernel = strcmp(words[1], "hash") == 0 ? hash : matrix;
    kernel(first, second, result, SIDE);
    printf("%d\n", result[0]);
}
