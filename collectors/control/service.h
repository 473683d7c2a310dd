/* The service thread, which starts when first needed. It gives memory back, touches it for AlwaysPreTouch, and collects
 * in an idle process. */
#pragma once

/* For a thread group, given the collector. */
void *service_run(void *context);
