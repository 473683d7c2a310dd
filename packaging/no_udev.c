/* For `cc -static`. A static hwloc asks libudev about disks, and systemd makes no static libudev. hwloc does without it
 * when udev_new fails, and then calls none of the others. */
#include <stddef.h>

__attribute__((weak)) void *udev_new(void)
{
    return NULL;
}

#define NEVER_CALLED(name) __attribute__((weak, alias("udev_new"))) void *name(void)
NEVER_CALLED(udev_unref);
NEVER_CALLED(udev_device_new_from_subsystem_sysname);
NEVER_CALLED(udev_device_get_property_value);
NEVER_CALLED(udev_device_unref);
