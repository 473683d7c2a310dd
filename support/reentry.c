#include "support/reentry.h"

__thread volatile unsigned reentry_depth;
