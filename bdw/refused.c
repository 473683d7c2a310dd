/* What lull cannot honour. Each ends the process with its name. */
#include "layer.h"

#define REFUSED(name, reason)     \
    EXPORTED void GC_##name(void) \
    {                             \
        REFUSE(reason);           \
    }

/* A setting that can only be off. */
#define ONLY_OFF(type, name, reason)        \
    EXPORTED void GC_set_##name(type value) \
    {                                       \
        if (value)                          \
            REFUSE(reason);                 \
    }                                       \
    EXPORTED type GC_get_##name(void)       \
    {                                       \
        return 0;                           \
    }

REFUSED(clear_mark_bit, "lull marks beside the program")
REFUSED(is_tmp_root, "lull keeps no table of libraries' data")
REFUSED(print_free_list, "lull has no free lists")
ONLY_OFF(int, find_leak, "lull collects what it finds unreachable")
ONLY_OFF(int, pages_executable, "lull's heap cannot hold code")
ONLY_OFF(void *, on_thread_event, "lull's threads stop by themselves")

int GC_find_leak; /* start.c refuses it */

/* BDW's own tables. A program that writes these, or follows the pointers, gets a segmentation fault. */
enum { ARRAYS_BYTES = 0x2C9F0 };
EXPORTED const char GC_arrays[ARRAYS_BYTES];
EXPORTED void *const GC_objfreelist_ptr, *const GC_aobjfreelist_ptr, *const GC_uobjfreelist_ptr,
                                                                         *const GC_auobjfreelist_ptr;
