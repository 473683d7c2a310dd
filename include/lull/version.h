/* lull's version. lull.h includes this, and the build reads the three numbers from it. */
#ifndef LULL_VERSION_H
#define LULL_VERSION_H

#include "compiler.h"
#include "inline.h"

#define LULL_VERSION_MAJOR 0
#define LULL_VERSION_MINOR 1
#define LULL_VERSION_PATCH 0

#define LULL_VERSION_JOIN_(major, minor, patch) #major "." #minor "." #patch
#define LULL_VERSION_EXPAND_(major, minor, patch) LULL_VERSION_JOIN_(major, minor, patch)
/* The version of these headers, as in "1.2.3". */
#define LULL_VERSION LULL_VERSION_EXPAND_(LULL_VERSION_MAJOR, LULL_VERSION_MINOR, LULL_VERSION_PATCH)

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the library that the program runs with, which may be later. Needs no lull_init. */
LULL_API const char *lull_version(void);

#ifdef __cplusplus
}
#endif

#endif
