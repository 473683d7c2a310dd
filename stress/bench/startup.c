/* The smallest useful program. Its caller times it from exec to exit. */
#include <err.h>
#include <lull.h>

int main(void)
{
    if (lull_init(NULL) != 0 || !lull_strdup("hello"))
        errx(1, "%s", lull_last_error());
    return 0;
}
