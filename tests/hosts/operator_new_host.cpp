/* A host that replaces only the plain operator new and delete, to which libstdc++'s other forms must still lead. */
#include <cstdlib>
#include <lull.h>
#include <new>

#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsized-deallocation"
#endif

static long blocks;

__attribute__((noinline)) void *operator new(std::size_t bytes)
{
    blocks++;
    return std::malloc(bytes);
}

__attribute__((noinline)) void operator delete(void *memory) noexcept
{
    blocks--;
    std::free(memory);
}

int main()
{
    if (lull_init("-Xmx16m") != 0)
        return 2;
    long before = blocks;
    long *volatile one = new long, *volatile several = new long[10];
    bool counted = blocks == before + 2;
    delete one;
    delete[] several; /* NOLINT(clang-analyzer-unix.Malloc): it misses the sized delete */
    return !counted || blocks != before;
}
