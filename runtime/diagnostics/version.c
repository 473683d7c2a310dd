#include <lull.h>

const char *lull_version(void)
{
    return LULL_VERSION;
}
