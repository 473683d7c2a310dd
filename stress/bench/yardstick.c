/* The workloads, on lull or on whichever peer's lull.h is first on the include path. */
#include "workload.h"

int main(int argc, char **argv)
{
    return drive(workloads, argc, argv);
}
